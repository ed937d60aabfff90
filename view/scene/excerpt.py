"""The part of a graph that gets cards: what is in focus and not hidden, less inlined constants."""

import array
import bisect
import functools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...graph import Graph
from ...graph.node import CONTROL
from ...graph.paths import ancestors, descendants
from ..caching import per_union
from ..diff.union import Union, Wire, Wires
from ..state import Focus

_BUSY = 12
"""A neighbourhood does not grow through a node with more edges than this."""


@dataclass(frozen=True, eq=False)
class Excerpt:
    union: Union
    cards: Sequence[str]
    """The nodes that have a card of their own."""
    wires: Wires
    """The edges between cards."""
    inlined: Mapping[str, str]
    """For each node that needs no card, such as a constant with one reader, the one that has."""

    @functools.cached_property
    def constants_on(self) -> Counter[str]:
        """By card, how many nodes are inlined in it."""
        return Counter(map(self.card_of, self.inlined))

    def place(self, card: str) -> int:
        """Its index among the cards."""
        return self._by_name[bisect.bisect_left(self._by_name, card, key=self.cards.__getitem__)]

    def first_card_in(self, scope: str) -> str | None:
        index = bisect.bisect_left(self._by_name, scope, key=self.cards.__getitem__)
        first = (self.cards[place] for place in self._by_name[index : index + 1])
        return next((card for card in first if card.startswith(scope)), None)

    @functools.cached_property
    def _by_name(self) -> Sequence[int]:
        return array.array("i", sorted(range(len(self.cards)), key=self.cards.__getitem__))

    def card_of(self, name: str) -> str:
        while name in self.inlined:
            name = self.inlined[name]
        return name


@per_union(lambda union: union)
def excerpt(
    union: Union,
    focus: Focus = "",
    focus_on: tuple[str, ...] = (),
    hidden: tuple[str, ...] = (),
    side: Graph | None = None,
) -> Excerpt:
    """With a `side`, only that graph's edges say what is in focus, if it has the centres."""
    graph = union.graph
    names: Collection[str] = graph.nodes
    wires = Wires(union.wires())
    inlined = _inlined(union, wires)
    if centres := [name for name in focus_on if focus and name in graph]:
        kept = _in_focus(union, side, focus, centres)
        kept.update(name for name, reader in inlined.items() if inlined.get(reader, reader) in kept)
        names = dict.fromkeys(name for name in names if name in kept)
        wires = Wires(wire for wire in wires if wire.source in kept and wire.target in kept)
    if hidden:
        kind_of = union.dialect.kind_of
        ops = ((name, graph[name].op) for name in names)
        names = {
            name: None for name, op in ops if op not in hidden and kind_of(op).name not in hidden
        }
        wires = Wires(_bridged(wires, names))
    if names is not graph.nodes:
        inlined = {name: card for name, card in inlined.items() if name in names and card in names}
    return Excerpt(
        union,
        [name for name in names if name not in inlined],
        Wires(wire for wire in wires if wire.source not in inlined and wire.target not in inlined),
        inlined,
    )


def _inlined(union: Union, wires: Wires) -> dict[str, str]:
    nodes, status, ops = union.graph.nodes, union.statuses.get, union.dialect.constant_ops
    reads = [wire for wire in wires if nodes[wire.source].op in ops]
    uses = Counter([wire.source for wire in reads] + [ref.node for ref in union.graph.outputs])
    only_use = {
        wire.source: wire
        for wire in reads
        if uses[wire.source] == 1
        and wire.port != CONTROL
        and (not wire.status or wire.status == status(wire.source))
    }
    return union.dialect.inlined(union.graph, only_use)


def _in_focus(union: Union, side: Graph | None, focus: Focus, centres: Sequence[str]) -> set[str]:
    """By each graph's own edges. A path that needs old and new ones was never in either."""
    if side is not None and all(name in side for name in centres):
        return _around(side, focus, centres)
    kept = set(centres)
    for graph in {union.before, union.after}:
        present = [name for name in centres if name in graph]
        if len(present) == len(centres) or (present and focus != "path"):
            kept |= _around(graph, focus, present)
    return kept


def _around(graph: Graph, focus: Focus, centres: Sequence[str]) -> set[str]:
    if focus == "ancestors":
        return ancestors(graph, centres)
    if focus == "descendants":
        return descendants(graph, centres)
    if focus == "path":
        first, last = centres[0], centres[-1]
        between = descendants(graph, [first]) & ancestors(graph, [last])
        return between or descendants(graph, [last]) & ancestors(graph, [first]) or {first, last}
    near = {name for centre in centres for name in _neighbours(graph, centre)}
    further = (_neighbours(graph, name) for name in near)
    return {*centres, *near}.union(*(names for names in further if len(names) <= _BUSY))


def _neighbours(graph: Graph, name: str) -> list[str]:
    sources = [source for source in graph[name].sources if source in graph]
    return sources + [edge.target for edge in graph.consumers(name)]


def _bridged(wires: Wires, shown: Collection[str]) -> Iterator[Wire]:
    """Joins what a hidden node reads to what reads it. Its control edges go with it."""
    into_hidden = defaultdict(list)
    for wire in wires:
        if wire.target not in shown and wire.port != CONTROL:
            into_hidden[wire.target].append(wire)

    @functools.cache
    def origins(start: str) -> list[Wire]:
        found: list[Wire] = []
        seen, work = {start}, [start]
        while work and len(found) < _BUSY:
            for wire in into_hidden[work.pop()]:
                if wire.source in shown:
                    found.append(wire)
                elif wire.source not in seen:
                    seen.add(wire.source)
                    work.append(wire.source)
        return found

    for wire in wires:
        if wire.target not in shown:
            continue
        if wire.source in shown:
            yield wire
        elif wire.port != CONTROL:
            for origin in origins(wire.source):
                yield Wire(origin.source, wire.target, origin.port, wire.status or origin.status)
