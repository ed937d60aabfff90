"""What a miss in the cache leads to: a real compilation, or only the passes before one."""

from __future__ import annotations

import abc
import dataclasses
import functools
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from ...analysis.obstacles import CompileError, Judgement, depends_on_sizes, judge
from ...graph import Graph, JitscopeError
from ...graph.errors import DeviceError
from ...graph.functions import reachable_functions
from ...ops.core.context import Tensor
from ...passes.base import Stage
from ...passes.compile_time import run_compile_time_passes
from ...passes.plan import Plan
from ...passes.registry import find_pass
from ...passes.rewriting.padding.records import Meter, meters
from ...passes.tensorflow.encapsulate import Cluster
from ...passes.xla.specialize import SpecializeOptions, specialize
from ..events import CompileCost, Elements, Entry
from ..executor.activation import Values
from ..executor.host import Host
from ..results import RunOptions
from .signatures import as_known

if TYPE_CHECKING:
    from ..compiler import Compiler, Executable


_DISK_CACHE = (
    "JAX took compiled code from its cache on disk, so the compile times are too short. "
    "To measure them, set JAX_ENABLE_COMPILATION_CACHE=false."
)
Runner: TypeAlias = Callable[[Sequence[Tensor]], tuple[Values, Elements | None]]


@dataclass(frozen=True, eq=False)
class CacheEntry:
    """What the cache keeps for one signature."""

    cost: CompileCost = field(default_factory=CompileCost)
    run: Runner | None = None
    """Calls the compiled code. Without it, as in a prediction, the host follows the nodes."""
    padded: Graph | None = None
    """What a prediction follows if those nodes read padding, which the host's tensors lack."""


def _reads_padding(body: Graph) -> bool:
    bodies = (body, *map(body.body, reachable_functions(body, body)))
    return any(item.nodes_with_op("XlaRemoveDynamicDimensionSize") for item in bodies)


def _ops_in(
    body: Graph, callers: tuple[str, ...] = (), prefix: str = ""
) -> Iterator[tuple[str, str]]:
    """The op and name of each node. As in tracing, a function counts once for each caller."""
    for node in body:
        if node.op != "_Arg":
            yield node.op, prefix + node.name
        for role, name in enumerate(node.function_names):
            if name not in callers:
                inside = f"{prefix}{node.name}/{role}/"
                yield from _ops_in(body.body(name), (*callers, name), inside)


class Backend(abc.ABC):
    """Turns a cluster and a signature into a cache entry, and keeps a tally of what went in."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._ops: set[tuple[str, str, str]] = set()
        self._seen: set[Graph] = set()
        self.warnings: list[str] = []
        self.doubts: list[str] = []
        """Why it is not certain that TensorFlow can compile what has been compiled here."""
        self.compiler: Compiler | None = None

    def compile(self, cluster: Cluster, signature: Sequence[Entry]) -> CacheEntry:
        """Raises where TensorFlow would. What only jitscope cannot compile runs on the host."""
        is_new = cluster.body not in self._seen
        self._seen.add(cluster.body)
        if is_new or depends_on_sizes(cluster.body):
            judgement = self.judge(cluster, signature)
            if judgement.obstacles:
                raise CompileError(judgement.obstacles)
            self.warnings += judgement.warnings
            self.doubts += judgement.doubts
        try:
            return self._entry(cluster, signature, is_new)
        except DeviceError:
            raise
        except JitscopeError as error:
            self.warnings.append(
                f"{cluster.name} runs on the host, and its compilations are counted but not timed: "
                f"XLA takes it, but jitscope cannot lower it to JAX. {error}"
            )
            self._tally(cluster, _ops_in(cluster.body))
            return CacheEntry()

    def judge(self, cluster: Cluster, signature: Sequence[Entry]) -> Judgement:
        bound = specialize(cluster.body, SpecializeOptions(as_known(signature), cluster.constants))
        options = self._plan.options_of(find_pass("constant-arguments"))
        return judge(bound.graph, options.assume_attribute)

    @abc.abstractmethod
    def _entry(self, cluster: Cluster, signature: Sequence[Entry], is_new: bool) -> CacheEntry: ...

    @property
    def compiled_ops(self) -> dict[str, int]:
        return dict(sorted(Counter(op for _, op, _ in self._ops).items()))

    def _tally(self, cluster: Cluster, ops: Iterable[tuple[str, str]]) -> None:
        self._ops.update((cluster.name, op, node) for op, node in ops)

    def _run_passes(self, cluster: Cluster, signature: Sequence[Entry]) -> list[Stage]:
        stages = list(run_compile_time_passes(cluster, as_known(signature), self._plan))
        self.doubts += [warning for stage in stages for warning in stage.result.warnings]
        return stages


class DryBackend(Backend):
    """Compiles nothing. A cluster's first signature is put through the compile-time passes, so
    that a prediction warns where a run would."""

    def _entry(self, cluster: Cluster, signature: Sequence[Entry], is_new: bool) -> CacheEntry:
        reads_padding = _reads_padding(cluster.body)
        if not (is_new or reads_padding):
            return CacheEntry()
        graph = self._run_passes(cluster, signature)[-1].after
        self._tally(cluster, _ops_in(graph))
        return CacheEntry(padded=graph if reads_padding else None)


class JaxBackend(Backend):
    """Compiles through JAX, which it loads when it is first needed."""

    def __init__(self, plan: Plan, options: RunOptions, host: Host) -> None:
        super().__init__(plan)
        self._options, self._host = options, host

    def start(self) -> Compiler:
        """Loads JAX and warms it up."""
        if self.compiler is None:
            from ..compiler import Compiler

            options = self._options
            self.compiler = Compiler(options.device, options.inspect, self._host.constants.keys())
            self.warnings += self.compiler.warnings
        return self.compiler

    def _entry(self, cluster: Cluster, signature: Sequence[Entry], is_new: bool) -> CacheEntry:
        compiler, started = self.start(), time.perf_counter()
        stages = self._run_passes(cluster, signature)
        graph, passes_s = stages[-1].after, time.perf_counter() - started
        meter = next((meter for stage in stages for meter in meters(stage.result).values()), None)
        if meter and all(ref.node in graph for ref in meter.needs):
            graph = graph.replace(outputs=(*graph.outputs, *meter.needs))
        else:
            meter = None
        overlook = self._host.overlook if cluster.is_unchecked else None
        executable = compiler.compile(graph, cluster.name, overlook)
        self._tally(cluster, executable.ops)
        self._host.keep(executable.known)
        self.warnings += [_DISK_CACHE] * executable.from_disk
        cost = dataclasses.replace(executable.cost, seconds=passes_s + executable.cost.seconds)
        return CacheEntry(cost, functools.partial(_run, executable, meter))


def _run(
    executable: Executable, meter: Meter | None, arguments: Sequence[Tensor]
) -> tuple[Values, Elements | None]:
    """The tensors that the meter reads come after the cluster's own outputs."""
    results = executable(arguments)
    if meter is None:
        return results, None
    count = len(results) - len(meter.needs)
    return results[:count], meter.measure(results[count:])
