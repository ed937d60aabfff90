"""Two graphs as one, so that a single layout serves Before, After and Diff."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from ...analysis.comparing import compare_nodes
from ...graph import Graph, Node
from ...graph.attributes import ALREADY_CLUSTERED, CLUSTER
from ...graph.functions import functions_of
from ...graph.node import CONTROL
from ..dialects import Dialect, dialect_of, shared_dialect
from .comparison import diff_functions

DiffStatus: TypeAlias = Literal["", "added", "removed", "changed"]
_CHANGED: DiffStatus = "changed"


class Wire(NamedTuple):
    """An edge, and whether it was added or removed."""

    source: str
    target: str
    port: int = 0
    status: DiffStatus = ""


class Wires:
    """Kept as one flat tuple, which takes a third of the room that a tuple for each would."""

    def __init__(self, wires: Iterable[Wire]) -> None:
        self._fields: tuple[Any, ...] = tuple(itertools.chain.from_iterable(wires))

    def __iter__(self) -> Iterator[Wire]:
        return map(Wire, *[iter(self._fields)] * len(Wire._fields))


@dataclass(frozen=True, eq=False)
class Union:
    before: Graph
    after: Graph
    callers: Mapping[str, str] = field(default_factory=dict)
    """By node: a function that it calls, whose body differs, or a body that that one calls."""

    @functools.cached_property
    def dialect(self) -> Dialect:
        return dialect_of(self.after)

    @functools.cached_property
    def graph(self) -> Graph:
        """Every node of either, as it is afterwards if it survives."""
        if self.before is self.after or self.before.nodes.keys() <= self.after.nodes.keys():
            return self.after
        old = self.before.nodes
        if all(old.get(node.name) is node for node in self.after):
            return self.after.replace(nodes=old)
        return self.after.replace(nodes={**old, **self.after.nodes})

    @functools.cached_property
    def statuses(self) -> Mapping[str, DiffStatus]:
        """The status of each node that differs."""
        if self.before is self.after:
            return {}
        old, new = self.before.nodes.get, self.after.nodes.get
        statuses = ((name, _status(old(name), new(name))) for name in self.graph.nodes)
        own = {name: status for name, status in statuses if status}
        return dict.fromkeys(self.callers, _CHANGED) | own if self.callers else own

    def wires(self) -> Iterator[Wire]:
        """The edges of both graphs, less those from a node that does not exist."""
        nodes, statuses = self.graph.nodes, self.statuses
        for name, node in nodes.items():
            status = statuses.get(name, "")
            if status != "changed":
                for source, port in _operands(node) if node.controls else node.inputs:
                    if source in nodes:
                        yield Wire(source, name, port, status)
        for name in (name for name, status in statuses.items() if status == "changed"):
            yield from (w for w in _rewired(self.before[name], nodes[name]) if w.source in nodes)

    def side_of(self, name: str) -> Graph:
        """The later of the graphs that hold the node."""
        return self.after if name in self.after.nodes else self.before

    def is_back_edge(self, wire: Wire) -> bool:
        nodes = self.graph.nodes
        return self.dialect.is_back_edge(nodes[wire.source], nodes[wire.target])


@functools.lru_cache(8)
def unite(before: Graph, after: Graph, by_structure: bool = False) -> Union:
    """The union of two graphs. With `by_structure`, a renamed node goes by its new name in both."""
    dialect = shared_dialect(before, after)
    if not by_structure or before is after:
        return Union(before, after)
    before = before.renamed(dialect.align(before, after))
    return Union(before, after, _callers_of_differences(before, after))


def _callers_of_differences(before: Graph, after: Graph) -> dict[str, str]:
    differing = {name: name for name in diff_functions(before, after)}
    while further := {
        name: differing[called]
        for name, function in after.functions.items()
        if name not in differing
        for node in function.body
        for called in functions_of(node, after)
        if called in differing
    }:
        differing |= further
    callers = (node for node in after if node.name in before) if differing else ()
    calls = ((node.name, called) for node in callers for called in functions_of(node, after))
    return {name: differing[called] for name, called in calls if called in differing}


def _status(old: Node | None, new: Node | None) -> DiffStatus:
    if old is new:
        return ""
    if old is None or new is None:
        return "added" if new else "removed"
    if old == new:
        return ""
    # A new cluster shows as a new box. Marking each of its members too would hide real rewrites.
    unmarked = {ALREADY_CLUSTERED} if old.cluster else {ALREADY_CLUSTERED, CLUSTER}
    same_wiring = (old.op, old.inputs, old.controls) == (new.op, new.inputs, new.controls)
    if same_wiring and old.device == new.device and _attrs(old, unmarked) == _attrs(new, unmarked):
        return ""
    change = compare_nodes(old.with_attrs(without=unmarked), new.with_attrs(without=unmarked))
    return "changed" if change else ""


def _attrs(node: Node, without: set[str]) -> Mapping[str, object]:
    return {name: value for name, value in node.attrs.items() if name not in without}


def _operands(node: Node) -> tuple[tuple[str, int], ...]:
    return (*node.inputs, *((source, CONTROL) for source in node.controls))


def _rewired(old: Node, new: Node) -> Iterator[Wire]:
    had, has = dict.fromkeys(_operands(old)), dict.fromkeys(_operands(new))
    for source, port in had | has:
        gone, fresh = (source, port) not in has, (source, port) not in had
        yield Wire(source, new.name, port, "removed" if gone else "added" if fresh else "")
