"""What a miss in the cache leads to: a real compilation, or only the passes before one."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..graph import Graph
from ..passes.analysis.calls import reachable_functions
from ..passes.base import Stage
from ..passes.compile_time import run_compile_time_passes
from ..passes.padding.records import Meter, meters
from ..passes.plan import Plan
from .activation import Values
from .causes import Call
from .constant_operands import random_operand
from .dispatch import Cells, Compiled, Runner
from .host import Host
from .results import Compilation, RunOptions
from .signatures import as_known

if TYPE_CHECKING:
    from .compiler import Compiler, Executable

HOST = "cpu"
"""The device of a run that compiles nothing."""


def stages_of(call: Call, plan: Plan) -> Iterator[Stage]:
    return run_compile_time_passes(call.cluster, as_known(call.signature), plan)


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


class DryBackend:
    """Compiles nothing. A cluster's first signature is put through the compile-time passes, so
    that a prediction fails and warns where a run would."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._checked: set[str] = set()
        self._ops: set[tuple[str, str, str]] = set()
        self.warnings: list[str] = []

    @property
    def device(self) -> str:
        return HOST

    @property
    def other_compilations(self) -> int:
        return 0

    @property
    def compiled_ops(self) -> dict[str, int]:
        return dict(sorted(Counter(op for _, op, _ in self._ops).items()))

    def compile(self, call: Call, report: Compilation) -> Compiled:
        name, reads_padding = call.cluster.name, _reads_padding(call.cluster.body)
        if name in self._checked and not reads_padding:
            return Compiled(report, None)
        self._checked.add(name)
        graph = self._run_passes(call)[-1].after
        if error := random_operand(graph):
            raise error
        self._ops.update((name, op, node) for op, node in _ops_in(graph))
        return Compiled(report, None, graph if reads_padding else None)

    def _run_passes(self, call: Call) -> list[Stage]:
        stages = list(stages_of(call, self._plan))
        self.warnings += [warning for stage in stages for warning in stage.result.warnings]
        return stages


class JaxBackend(DryBackend):
    """Loads JAX when it is first needed."""

    def __init__(self, plan: Plan, options: RunOptions, host: Host) -> None:
        super().__init__(plan)
        self._options, self._host = options, host
        self._compiler: Compiler | None = None

    @property
    def device(self) -> str:
        return self._compiler.device_name if self._compiler else HOST

    @property
    def other_compilations(self) -> int:
        return self._compiler.other_compilations if self._compiler else 0

    def start(self) -> Compiler:
        if self._compiler is None:
            from .compiler import Compiler

            options, lasting = self._options, self._host.lasting.keys()
            self._compiler = Compiler(options.device, options.inspect, options.optimize, lasting)
        return self._compiler

    def compile(self, call: Call, report: Compilation) -> Compiled:
        stages = self._run_passes(call)
        graph = stages[-1].after
        meter = next((meter for stage in stages for meter in meters(stage.result).values()), None)
        if meter and all(ref.node in graph for ref in meter.needs):
            graph = graph.replace(outputs=(*graph.outputs, *meter.needs))
        else:
            meter = None
        executable = self.start().compile(graph, call.cluster.name)
        self._ops.update((call.cluster.name, op, name) for op, name in executable.ops)
        measured = dataclasses.replace(
            report,
            seconds=executable.seconds,
            flops=executable.flops,
            memory_bytes=executable.memory_bytes,
            hlo=executable.hlo,
        )
        self._host.keep(executable.known)
        return Compiled(measured, _runner(executable, meter))


def _runner(executable: Executable, meter: Meter | None) -> Runner:
    """The tensors that the meter reads come after the cluster's own outputs."""

    call = executable.__call__  # Python enters a bound method sooner than a callable object.

    def run(arguments: Values) -> tuple[Values, Cells | None]:
        results = call(arguments)
        if meter is None:
            return results, None
        count = len(results) - len(meter.needs)
        return results[:count], meter.measure(results[count:])

    return run
