"""An outline with every item in its place. It is kept, so selecting and overlays cost no layout."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from ...graph import Graph
from ..caching import per_union
from ..diff.union import DiffStatus, Union
from ..layout import Arc, Box, Placement, Point, Rect, arrange
from .groups import Hierarchy
from .hubs import turn_hubs_into_chips
from .labels import CardLabel, faces_of
from .members import Group
from .outline import Item, Link, Outline, outline

Rows: TypeAlias = tuple[tuple[int, ...], ...]

BORDER = 24
_LONGEST_ROW = 14
_MOST_ENTERS_IN_A_ROW = 7
_PADDING, _FRAME_PADDING = 10, 24
_CLEARANCE = 15


class Line(NamedTuple):
    """A drawn edge. It stands for several links where they stop at a box's border."""

    links: Sequence[Link]
    points: Sequence[Point]
    """Cubic curves; for a back edge, corners."""
    reaches_cards: bool = True


@dataclass(frozen=True, eq=False)
class Drawing:
    outline: Outline
    faces: Mapping[Item, CardLabel]
    rects: Mapping[Item, Rect]
    lines: Sequence[Line]
    bounds: Rect
    sideways: bool

    @property
    def union(self) -> Union:
        return self.outline.hierarchy.excerpt.union

    def tally(self, names: Iterable[str]) -> Counter[Item]:
        """How many of these nodes each card shows or holds."""
        return Counter(filter(None, map(self.outline.item_of, names)))

    @functools.cached_property
    def changes(self) -> Mapping[Item, Counter[DiffStatus]]:
        """How many nodes were added, removed and changed inside each card and open box."""
        counts: dict[Item, Counter[DiffStatus]] = defaultdict(Counter)
        for name, status in self.union.statuses.items():
            if item := self.outline.item_of(name):
                counts[item][status] += 1
        for item in reversed(self.outline.items):
            if item.parent and item in counts:
                counts[item.parent] += counts[item]
        return dict(counts)

    @functools.cached_property
    def cluster_cards(self) -> Mapping[str, Sequence[Item]]:
        """The cards that show or hold each cluster's nodes."""
        return {name: list(self.tally(nodes)) for name, nodes in self.union.graph.clusters.items()}

    @functools.cached_property
    def cluster_counts(self) -> Counter[Item]:
        return Counter(item for items in self.cluster_cards.values() for item in items)

    def must_be_const(self, graph: Graph) -> Counter[Item]:
        if graph not in self._const_tallies:
            self._const_tallies[graph] = self.tally(self.union.dialect.demands(graph).nodes)
        return self._const_tallies[graph]

    @functools.cached_property
    def _const_tallies(self) -> dict[Graph, Counter[Item]]:
        return {}


@per_union(lambda hierarchy: hierarchy.excerpt.union)
def lay_out(hierarchy: Hierarchy, opened: frozenset[Group], sideways: bool) -> Drawing:
    shown = outline(hierarchy, opened)
    turn_hubs_into_chips(shown)
    faces = faces_of(shown)
    forward: dict[Arc, Link] = {
        Arc(link.source.id, link.target.id): link
        for link in shown.links
        if link.kind != "back" and not link.is_chip
    }
    loops = _loop_rows(shown)
    order = (Arc(a[0], b[0], False) for rows in loops.values() for a, b in itertools.pairwise(rows))
    placement = arrange(
        _boxes(shown, faces, loops),
        [*forward, *order],
        sideways,
    )
    rects = {item: placement.rects[item.id] for item in shown.items[1:]}
    lines = [*_lines(placement, forward, rects), *_back_edges(shown, rects, sideways)]
    corners = [Rect(x, y, 0, 0) for line in lines for x, y in line.points]
    extent = Rect.around([*rects.values(), *corners] or [Rect(0, 0, 0, 0)])
    bounds = Rect(*extent.moved(-BORDER, -BORDER)[:2], *(size + 2 * BORDER for size in extent[2:]))
    return Drawing(shown, faces, rects, lines, bounds, sideways)


def _boxes(shown: Outline, faces: Mapping[Item, CardLabel], loops: Mapping[Item, Rows]) -> Box:
    boxes: dict[Item, Box] = {}
    for item in reversed(shown.items):
        face = faces[item]
        children = tuple(boxes[child] for child in item.children)
        padding = _FRAME_PADDING if item in loops else _PADDING
        rows = tuple(row for row in loops.get(item, ()) if len(row) > 1)
        boxes[item] = Box(item.id, face.width, face.height, children, padding, rows)
    return boxes[shown.items[0]]


def _loop_rows(shown: Outline) -> Mapping[Item, Rows]:
    """For each box around a loop, from the top: its Enters, Merges, NextIterations and Exits."""
    union = shown.hierarchy.excerpt.union
    back_edges: dict[Item, list[Link]] = defaultdict(list)
    for link in shown.links:
        if link.kind == "back":
            back_edges[_box_around(link.source, link.target)].append(link)

    def row(box: Item, cards: Iterable[Item]) -> tuple[int, ...]:
        own = {card.id: None for card in cards if card.parent is box and not card.group}
        return tuple(own) if len(own) <= _LONGEST_ROW else ()

    def with_role(box: Item, *roles: str) -> Iterator[Item]:
        cards = ((card, card.content) for card in box.children if isinstance(card.content, str))
        return (card for card, name in cards if union.dialect.loop_role(union.graph, name) in roles)

    loops: dict[Item, Rows] = dict.fromkeys(back_edges, ())
    for box, links in back_edges.items():
        if box.group and box.group.kind == "frame":
            merges, nexts = [link.target for link in links], [link.source for link in links]
            starts = (link.source for link in shown.links if link.target in merges)
            enters = list(with_role(box, "enter", "invariant"))
            if len(enters) > _MOST_ENTERS_IN_A_ROW:  # Invariants then stay near their readers.
                enters = [card for card in starts if card in enters]
            ranks = (enters, merges, nexts, with_role(box, "exit"))
            loops[box] = tuple(filter(None, (row(box, cards) for cards in ranks)))
    return loops


def _lines(
    placement: Placement, links: Mapping[Arc, Link], rects: Mapping[Item, Rect]
) -> Iterator[Line]:
    for arcs, points in placement.routes:
        carried = [links[arc] for arc in arcs]
        ends = zip((carried[0].source, carried[0].target), (points[0], points[-1]), strict=True)
        yield Line(carried, points, all(_touches(rects[item], point) for item, point in ends))


def _touches(rect: Rect, point: Point) -> bool:
    x, y = point
    return rect.x - 3 <= x <= rect.right + 3 and rect.y - 3 <= y <= rect.bottom + 3


def _back_edges(shown: Outline, rects: Mapping[Item, Rect], sideways: bool) -> Iterator[Line]:
    """The back edges, up the side of their box. Left to dot, they would wind through the loop."""
    if sideways:
        rects = {item: rect.transposed() for item, rect in rects.items()}
    for link in shown.links:
        if link.kind != "back":
            continue
        box = _box_around(link.source, link.target)
        source, target = rects[link.source], rects[link.target]
        if box in rects:
            side = rects[box].right - _FRAME_PADDING / 2 + 2
        else:
            beside = (r for r in rects.values() if r.bottom > target.y and r.y < source.bottom)
            side = max([source.right, target.right, *(r.right for r in beside)]) + 14
        below, above = source.bottom + _CLEARANCE, target.y - _CLEARANCE
        leave, arrive = source.right - 18, target.right - 18
        corners = [(leave, source.bottom), (leave, below), (side, below)]
        corners += [(side, above), (arrive, above), (arrive, target.y)]
        yield Line([link], [(y, x) for x, y in corners] if sideways else corners)


def _box_around(first: Item, second: Item) -> Item:
    around = list(first.lineage())
    return next(box for box in second.lineage() if box in around)
