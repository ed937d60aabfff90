"""What a pass is, and the record that it leaves."""

import enum
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..graph import Graph, TensorRef, TensorType


@dataclass(frozen=True, slots=True)
class Decision:
    """One rewrite, or one candidate that a pass declined."""

    subject: str
    """The node, cluster or frame that it is about."""
    reason: str
    """What was done or why not, in words for a user. It is shown after the subject."""
    applied: bool = False
    read: tuple[str, ...] = ()
    """Nodes that stay, and that the decision concerns."""
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    function: str | None = None
    """The function whose body holds those nodes; None at the top level."""


class Declined(Exception):
    """Why a node is left as it is. A rewrite raises it, and its pass makes a `Decision` of it."""


@dataclass(frozen=True, slots=True)
class Fold:
    """Nodes that a pass added as one idea, which the canvas shows as one card."""

    label: str
    nodes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class PassResult:
    graph: Graph
    """The very graph that the pass was given, if it changed nothing."""
    decisions: tuple[Decision, ...] = ()
    warnings: tuple[str, ...] = ()
    """Where TensorFlow would fail, and jitscope goes on."""
    types: Mapping[TensorRef, TensorType] = field(default_factory=dict)
    """Types that the pass knows better than shape inference does, such as bounded ones."""
    tags: Mapping[str, str] = field(default_factory=dict)
    """By node: a short label for the canvas, which also tints the node."""
    folds: tuple[Fold, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    """By node: a record that the node panel can draw, such as a convolution's split."""

    def reason_for(self, subject: str) -> str:
        return "; ".join(d.reason for d in self.decisions if d.subject == subject)


class Kind(enum.Enum):
    GRAPH = "graph"
    """Runs once, on the whole graph."""
    ANALYSIS = "analysis"
    """Changes nothing; its decisions are its findings."""
    COMPILE_TIME = "compile-time"
    """Runs on one cluster, for one signature."""
    XLA = "xla"
    """One of XLA's own, as it dumped it."""


@dataclass(frozen=True)
class NoOptions:
    pass


@dataclass(frozen=True)
class Pass:
    name: str
    kind: Kind
    summary: str
    """One sentence for the stepper."""
    run: Callable[[Graph, Any], PassResult]
    options: type[Any] = NoOptions
    """A frozen dataclass whose fields are made with `option`."""


@dataclass(frozen=True, eq=False)
class Stage:
    """One run of one pass."""

    name: str
    kind: Kind
    summary: str
    before: Graph
    result: PassResult
    cluster: str | None = None
    """The cluster that a compile-time pass ran on."""

    @property
    def after(self) -> Graph:
        return self.result.graph

    @property
    def decisions(self) -> tuple[Decision, ...]:
        return self.result.decisions

    @property
    def pipelines(self) -> tuple[str, ...]:
        """The pipelines that it ran in, outermost first, if its compiler has such."""
        return ()

    @property
    def is_at_hand(self) -> bool:
        """Whether its graphs are cheap to ask for. If not, a list of stages does without them."""
        return True

    @functools.cached_property
    def added(self) -> tuple[str, ...]:
        return tuple(name for name in self.after.nodes if name not in self.before)

    @functools.cached_property
    def removed(self) -> tuple[str, ...]:
        return tuple(name for name in self.before.nodes if name not in self.after)

    @functools.cached_property
    def changed(self) -> bool:
        before, after = self.before, self.after
        return before is not after and (
            before.nodes != after.nodes
            or before.outputs != after.outputs
            or before.functions != after.functions
        )
