"""What keeps XLA from compiling, as data and as an error."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from ...graph import JitscopeError, Node, TensorType
from ...graph.wording import counted

ObstacleKind: TypeAlias = Literal[
    "no-kernel", "border", "device", "not-constant", "loop-shape", "branch-shape", "list",
    "bounded-size", "misfit",
]  # fmt: skip


@dataclass(frozen=True)
class Obstacle:
    kind: ObstacleKind
    node: Node
    message: str
    cure: str
    path: tuple[str, ...] = ()
    """The nodes from where the trouble starts to `node`, if that is elsewhere."""

    @staticmethod
    def at(node: Node, kind: ObstacleKind, fault: str, cure: str, start: str = "") -> "Obstacle":
        path = (start, node.name) if start else ()
        return Obstacle(kind, node, f"Node '{node.name}' ({node.op}): {fault}.", cure, path)


class CompileError(JitscopeError):
    """TensorFlow would fail to compile a cluster."""

    def __init__(self, obstacles: Sequence[Obstacle]) -> None:
        first, *others = obstacles
        more = f" `explain` lists {counted(len(others), 'more obstacle')}." if others else ""
        names = (name for item in obstacles for name in item.path or (item.node.name,))
        message = f"XLA cannot compile this. {first.message} {first.cure}{more}"
        super().__init__(message, dict.fromkeys(names))
        self.obstacles = tuple(obstacles)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.obstacles,)


class Refused(Exception):
    """Raised by the model of a kernel, in the place of TensorFlow's error."""

    def __init__(self, kind: ObstacleKind, fault: str, cure: str, start: str = "") -> None:
        self.details = kind, fault, cure, start


@dataclass
class Judgement:
    """On one cluster, for one signature."""

    obstacles: list[Obstacle] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """Where XLA compiles, but does not do what the graph says."""
    doubts: list[str] = field(default_factory=list)
    """Why there may be obstacles that were not found."""
    results: list[TensorType] = field(default_factory=list)
    """The cluster's, at their bounds."""
