"""What a run is asked to do, and what it reports. Plain data, so it can leave a worker."""

import functools
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from ..graph import NDArray
from .events import Action, CallEvent, CompileCost, Entry

Policy: TypeAlias = Literal["strict", "lazy"]
ChangeKind: TypeAlias = Literal["dtype", "shape", "value", "python"]

MAX_ITERATIONS = 250_000


@dataclass(frozen=True)
class RunOptions:
    policy: Policy = "strict"
    device: str | None = None
    """`cpu`, `gpu`, `tpu` or one of them with a number, such as `gpu:1`. None picks the best."""
    inspect: bool = False
    """Whether to keep each compilation's HLO text, FLOPs and memory, which takes time."""
    max_iterations: int = MAX_ITERATIONS
    """How often one loop on the host may go round before it is taken to be endless."""


@dataclass(frozen=True, eq=False)
class SignatureUse:
    entries: tuple[Entry, ...]
    calls: int


@dataclass(frozen=True)
class Change:
    """One entry of a signature that differs from the previous call's."""

    tensor: str
    """The tensor that enters the cluster."""
    kind: ChangeKind
    before: str
    after: str
    inputs: tuple[str, ...] = ()
    """The placeholders behind it whose feeds vary."""
    path: tuple[str, ...] = ()
    """The nodes from the first of those, or else a loop counter or random op, to `consumer`."""
    consumer: str = ""
    """The node that needs the value, or that first reads the tensor."""
    operand: str = ""
    data_dependent: bool = False
    """Whether its size comes from an op such as `Where`, and not from a feed's shape."""
    movers: tuple[str, ...] = ()
    """The nearest loop counter, random op or assigned variable that is behind it too, if any."""


@dataclass(frozen=True)
class Cause:
    """Why a call missed the cache."""

    cluster: str
    kind: Literal["first"] | ChangeKind
    inputs: tuple[str, ...] = ()
    path: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()

    @staticmethod
    def of(cluster: str, changes: tuple[Change, ...]) -> "Cause":
        inputs = tuple(dict.fromkeys(name for change in changes for name in change.inputs))
        return Cause(cluster, changes[0].kind, inputs, changes[0].path, changes)


@dataclass(frozen=True)
class Compilation(CompileCost):
    """One compilation: why it happened, for which signature, and what it cost."""

    cause: Cause
    signature: tuple[str, ...]
    """One line an argument, such as `begin: i32[2] = [3, 0]`."""


@dataclass(frozen=True)
class ClusterStep:
    """One cluster's calls during one step. In a loop there are many."""

    actions: Mapping[Action, int]
    compile_s: float = 0.0
    run_s: float = 0.0

    @property
    def calls(self) -> int:
        return sum(self.actions.values())


@dataclass(frozen=True)
class StepResult:
    """What one step did, as worked out from its events."""

    clusters: Mapping[str, ClusterStep]
    compiled: tuple[Compilation, ...]
    missed: tuple[Cause, ...] = ()
    """Why each call that fell back missed the cache."""
    host_s: float = 0.0
    """The time of the nodes that ran on the host, clusters that fell back included."""
    padding_share: float | None = None
    """The part of the compiled work that went on padding, if anything was bounded."""

    @property
    def compilations(self) -> int:
        return len(self.compiled)

    @property
    def compile_s(self) -> float:
        """XLA's time, and that of the compile-time passes and the tracing that lead to it."""
        return sum(item.seconds for item in self.compiled)

    @property
    def xla_s(self) -> float:
        return sum(item.xla_s for item in self.compiled)

    @property
    def cluster_s(self) -> float:
        """The time of the calls of compiled code."""
        return sum(cluster.run_s for cluster in self.clusters.values())

    @property
    def run_s(self) -> float:
        return self.cluster_s + self.host_s

    @property
    def fallbacks(self) -> int:
        """The calls that ran without XLA."""
        counts = (cluster.actions for cluster in self.clusters.values())
        return sum(n.get("fallback", 0) + n.get("megamorphic", 0) for n in counts)


@dataclass(frozen=True, eq=False)
class RunResult:
    device: str
    steps: tuple[StepResult, ...]
    outputs: Mapping[str, NDArray] = field(default_factory=dict)
    """Keyed `<step>/<output name>`. Empty in a prediction."""
    other_compilations: int = 0
    total_s: float = 0.0
    """The passes and all steps: the sum of `xla_s`, `jitscope_s`, `cluster_s` and `host_s`."""
    compiled_ops: Mapping[str, int] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    events: tuple[CallEvent, ...] = field(default=(), repr=False)
    """The log of every cluster call, in order."""
    doubts: tuple[str, ...] = ()
    """Those of the warnings that leave it open whether TensorFlow can compile all of this."""
    assumptions: tuple[str, ...] = ()
    """Those of the warnings that say what a prediction took for granted."""
    retraces: tuple[Cause, ...] = ()
    """For a live function: why TensorFlow traced it again, each time."""

    @functools.cached_property
    def signatures(self) -> Mapping[str, list[SignatureUse]]:
        """By cluster: the distinct signatures, in the order in which they first came."""
        uses: dict[str, list[SignatureUse]] = {}
        for (cluster, entries), calls in Counter(
            (e.cluster, e.signature) for e in self.events
        ).items():
            uses.setdefault(cluster, []).append(SignatureUse(entries, calls))
        return uses

    @property
    def compilations(self) -> int:
        return sum(step.compilations for step in self.steps)

    @property
    def fallbacks(self) -> int:
        return sum(step.fallbacks for step in self.steps)

    @property
    def compile_s(self) -> float:
        return sum(step.compile_s for step in self.steps)

    @property
    def xla_s(self) -> float:
        return sum(step.xla_s for step in self.steps)

    @property
    def cluster_s(self) -> float:
        return sum(step.cluster_s for step in self.steps)

    @property
    def host_s(self) -> float:
        return sum(step.host_s for step in self.steps)

    @property
    def run_s(self) -> float:
        return self.cluster_s + self.host_s

    @property
    def jitscope_s(self) -> float:
        """jitscope's own work: planning, passes, tracing, scheduling and finding causes."""
        return self.total_s - self.xla_s - self.run_s

    @property
    def times(self) -> dict[str, float]:
        """The four parts of `total_s`, under the titles that people see."""
        return {
            "XLA compiling": self.xla_s,
            "jitscope's own work": self.jitscope_s,
            "Clusters running": self.cluster_s,
            "Host running": self.host_s,
        }
