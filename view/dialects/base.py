"""What a dialect is."""

from __future__ import annotations

import abc
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, TypeAlias, get_args

from ...analysis.must_be_const import MustBeConst
from ...graph import Graph, Node, TensorRef, TensorType
from ...graph.wording import counted
from ..kinds import KINDS, OpKind
from ..state import Grouping

if TYPE_CHECKING:
    from ..diff.union import Union, Wire

GroupKind: TypeAlias = Literal[
    "scope", "frame", "cluster", "fold", "run", "source", "caller", "fusion",
    "block", "series", "plumbing", "ends",
]  # fmt: skip
Role: TypeAlias = Literal[
    "inputs", "outputs", "shapes", "variables", "arguments", "constants", "housekeeping"
]
LoopRole: TypeAlias = Literal["", "enter", "invariant", "exit", "condition", "skeleton"]
Inferred: TypeAlias = Callable[[TensorRef], TensorType | None]

ASIDE: frozenset[Role] = frozenset(get_args(Role)) - {"inputs", "outputs"}
"""The roles of plumbing, which is not on the way from a model's inputs to its outputs."""


class Plumbing(NamedTuple):
    """The nodes that serve a model, and are not what its author would draw."""

    roles: Mapping[str, Role] = {}
    hosts: Mapping[str, str] = {}
    """For a variable, its reads and its initializer: the first node that computes with it."""


class Enclosure(NamedTuple):
    """A group that names do not spell out, such as a loop, a cluster or a Python function."""

    kind: GroupKind
    key: str
    title: str
    note: str = ""
    node: str = ""
    """The node whose box it is, if any."""


class Dialect(abc.ABC):
    title: ClassVar[str]
    noun: ClassVar[str]
    """What its nodes are called."""
    patterns: ClassVar[Mapping[str, str]]
    """By kind: what matches its ops from their start. The first kind that matches wins."""
    groupings: ClassVar[Mapping[Grouping, str]]
    """Those that apply, with their labels."""
    constant_ops: ClassVar[Collection[str]]
    """The ops that may be written on their reader's card."""
    shares_layout: ClassVar[bool] = True
    """Whether one layout can show both Before and After. Not if passes move nodes between boxes."""
    is_analysed: ClassVar[bool] = False
    """Whether types and must-be-const nodes are worked out for it, and runs measure it."""

    def __init__(self) -> None:
        self._kinds: dict[str, OpKind] = {}

    def kind_of(self, op: str) -> OpKind:
        if op not in self._kinds:
            matching = (k for k in KINDS if re.match(self.patterns.get(k.name, ""), op))
            self._kinds[op] = next(matching)
        return self._kinds[op]

    @abc.abstractmethod
    def align(self, before: Graph, after: Graph) -> Mapping[str, str]:
        """The renaming of `before` that gives each node the name of its counterpart, if any."""

    @abc.abstractmethod
    def line(self, graph: Graph, name: str) -> str:
        """A node as text."""

    @abc.abstractmethod
    def fields(self, node: Node, name: str) -> Iterator[str]:
        """The text of an attribute, for a search. Its name comes in lower case."""

    @abc.abstractmethod
    def paths(self, graph: Graph) -> Callable[[str], str]:
        """Gives a node's name with its scopes before it, each ending in a slash."""

    @abc.abstractmethod
    def enclosures(
        self, union: Union, grouping: Grouping, cards: int
    ) -> dict[str, tuple[Enclosure, ...]]:
        """For each node that is in any, outermost first."""

    @abc.abstractmethod
    def inlined(self, graph: Graph, only_use: Mapping[str, Wire]) -> dict[str, str]:
        """For each node that needs no card, the one whose card stands for it.

        `only_use` has the edge of each node with a `constant_ops` op and a single reader.
        """

    @abc.abstractmethod
    def operand_row(self, graph: Graph, source: str, readers: Sequence[Node]) -> tuple[str, str]:
        """The label and the value of an inlined operand."""

    @abc.abstractmethod
    def short_name(self, node: Node, scope: str) -> str:
        """What the boxes around a card and its op do not already say."""

    @abc.abstractmethod
    def type_of(self, graph: Graph, ref: TensorRef, inferred: Inferred) -> str: ...

    @abc.abstractmethod
    def caption(self, graph: Graph, node: Node, type_of: Callable[[TensorRef], str]) -> str:
        """The line under a card's title."""

    def size_of(self, graph: Graph) -> str:
        return counted(len(graph), self.noun)

    def written_type(self, node: Node) -> str:
        """A type that needs no analysis, and that a card must therefore have room for."""
        return ""

    def port_label(self, node: Node, port: int) -> str:
        """What to write on an edge that leaves this port."""
        return ""

    def demands(self, graph: Graph) -> MustBeConst:
        return MustBeConst()

    def plumbing(self, graph: Graph) -> Plumbing:
        return Plumbing()

    def is_weight(self, graph: Graph, name: str) -> bool:
        return False

    def loop_role(self, graph: Graph, name: str) -> LoopRole:
        """Its part in a loop whose back edges are edges of the graph."""
        return ""

    def is_back_edge(self, source: Node, target: Node) -> bool:
        return False
