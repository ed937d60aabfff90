"""What a run is asked to do, and what it reports. Plain data, so it can leave a worker."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from ..graph import DType, NDArray, TensorRef, TensorType

Policy: TypeAlias = Literal["strict", "lazy"]
Action: TypeAlias = Literal["compile", "hit", "fallback", "megamorphic"]

MAX_ITERATIONS = 250_000


@dataclass(frozen=True)
class RunOptions:
    policy: Policy = "strict"
    device: str | None = None
    """`cpu`, `gpu`, `tpu` or one of them with a number, such as `gpu:1`. None picks the best."""
    inspect: bool = False
    """Also keep each compilation's HLO text, FLOPs and memory, which takes time."""
    optimize: bool = False
    """Optimise the machine code of tiny clusters too, so that any two run times compare."""
    max_iterations: int = MAX_ITERATIONS
    """How often one loop on the host may go round before it is taken to be endless."""


@dataclass(frozen=True, eq=False)
class Entry:
    """One argument of a signature."""

    tensor: TensorRef
    """The tensor that enters the cluster."""
    dtype: DType
    shape: tuple[int, ...]
    value: NDArray | None = None
    """Only for an argument that must be constant."""

    @property
    def type(self) -> TensorType:
        return TensorType(self.dtype, self.shape)


@dataclass(frozen=True, eq=False)
class SignatureUse:
    entries: tuple[Entry, ...]
    calls: int


@dataclass(frozen=True)
class Change:
    """One entry of a signature that differs from the previous call's."""

    tensor: str
    """The tensor that enters the cluster."""
    kind: Literal["shape", "value", "dtype"]
    before: str
    after: str
    inputs: tuple[str, ...]
    """The placeholders behind it whose feeds vary."""
    path: tuple[str, ...]
    """From the first of those, or else from the loop counter or random op, to `consumer`."""
    consumer: str
    """The node that needs the value, or that first reads the tensor."""
    operand: str
    data_dependent: bool = False
    """Its size comes from an op such as `Where` or `Unique`, and not from a feed's shape."""
    movers: tuple[str, ...] = ()
    """The nearest loop counter, random op or assigned variable that is behind it too, if any."""


@dataclass(frozen=True)
class Cause:
    """Why a call missed the cache."""

    cluster: str
    kind: Literal["first", "shape", "value", "dtype"]
    inputs: tuple[str, ...] = ()
    path: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()


@dataclass(frozen=True)
class Compilation:
    """In a prediction, only the cause and the signature are filled in."""

    cause: Cause
    signature: tuple[str, ...]
    """One line an argument, such as `begin: i32[2] = [3, 0]`."""
    seconds: float = 0.0
    flops: float | None = None
    memory_bytes: int | None = None
    hlo: str | None = None


@dataclass(frozen=True)
class ClusterStep:
    """One cluster's calls during one step. In a loop there are many."""

    actions: Mapping[Action, int]
    compile_s: float = 0.0
    run_s: float = 0.0


@dataclass(frozen=True)
class StepResult:
    clusters: Mapping[str, ClusterStep]
    compiled: tuple[Compilation, ...]
    missed: tuple[Cause, ...] = ()
    """Why each call that fell back missed the cache."""
    compile_s: float = 0.0
    run_s: float = 0.0
    padding_share: float | None = None
    """The part of the compiled work that went on padding, if anything was bounded."""

    @property
    def compilations(self) -> int:
        return len(self.compiled)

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
    """The passes and all steps."""
    compiled_ops: Mapping[str, int] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    signatures: Mapping[str, tuple[SignatureUse, ...]] = field(default_factory=dict)
    """By cluster: the distinct signatures, in the order in which they first came."""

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
    def run_s(self) -> float:
        return sum(step.run_s for step in self.steps)
