"""An outline with every item in its place. It is kept, so selecting and overlays cost no layout."""

from __future__ import annotations

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..graph import Graph
from ..graph.facts import ENTER_OPS, EXIT_OPS
from ..passes.analysis.must_be_const import must_be_const
from .faces import Face, faces_of
from .groups import Group, Hierarchy
from .layout import Arc, Box, Placement, Point, Rect, arrange
from .outline import Item, Link, Outline, outline
from .union import Status, Union

BORDER = 24
_PADDING, _FRAME_PADDING = 10, 24
_LANE, _LANES, _CLEARANCE = 4, 3, 13


class Line(NamedTuple):
    """A drawn edge. It stands for several links where they stop at a box's border."""

    links: Sequence[Link]
    points: Sequence[Point]
    """Cubic curves; for a back edge, corners."""
    reaches_cards: bool = True


@dataclass(frozen=True, eq=False)
class Drawing:
    outline: Outline
    faces: Mapping[Item, Face]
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
    def changes(self) -> Mapping[Item, Counter[Status]]:
        """For cards and open boxes, how many nodes inside were added, removed and changed."""
        counts: dict[Item, Counter[Status]] = defaultdict(Counter)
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

    def must_be_const(self, graph: Graph) -> Counter[Item]:
        if graph not in self._const_tallies:
            self._const_tallies[graph] = self.tally(must_be_const(graph).nodes)
        return self._const_tallies[graph]

    @functools.cached_property
    def _const_tallies(self) -> dict[Graph, Counter[Item]]:
        return {}


@functools.lru_cache(12)
def lay_out(hierarchy: Hierarchy, opened: frozenset[Group], sideways: bool) -> Drawing:
    shown = outline(hierarchy, opened)
    faces = faces_of(shown)
    forward: dict[Arc, Link] = {
        Arc(link.source.id, link.target.id): link
        for link in shown.links
        if link.kind != "back" and not link.is_chip
    }
    placement = arrange(_boxes(shown, faces), [*forward, *_loop_order(shown)], sideways)
    rects = {item: placement.rects[item.id] for item in shown.items[1:]}
    lines = [*_lines(placement, forward, rects), *_back_edges(shown, rects, sideways)]
    corners = [Rect(x, y, 0, 0) for line in lines for x, y in line.points]
    extent = Rect.around([*rects.values(), *corners] or [Rect(0, 0, 0, 0)])
    bounds = Rect(*extent.moved(-BORDER, -BORDER)[:2], *(size + 2 * BORDER for size in extent[2:]))
    return Drawing(shown, faces, rects, lines, bounds, sideways)


def _boxes(shown: Outline, faces: Mapping[Item, Face]) -> Box:
    boxes: dict[Item, Box] = {}
    for item in reversed(shown.items):
        face = faces[item]
        is_frame = item.group and item.group.kind == "frame"
        children = tuple(boxes[child] for child in item.children)
        padding = _FRAME_PADDING if is_frame else _PADDING
        boxes[item] = Box(item.id, face.width, face.height, children, padding)
    return boxes[shown.items[0]]


def _loop_order(shown: Outline) -> Iterator[Arc]:
    """Undrawn arcs that put a loop's Enters above it and its Exits below it."""
    graph = shown.hierarchy.excerpt.union.graph
    loops: dict[Item | None, list[Link]] = defaultdict(list)
    for link in shown.links:
        if link.kind == "back" and link.source.parent is link.target.parent:
            loops[link.source.parent].append(link)
    for box, back_edges in loops.items():
        if not (box and box.group and box.group.kind == "frame"):
            continue
        cards = [(c.id, graph[c.content].op) for c in box.children if isinstance(c.content, str)]
        exits = [card for card, op in cards if op in EXIT_OPS]
        first, last = back_edges[0], back_edges[-1]
        yield from (Arc(card, first.target.id, False) for card, op in cards if op in ENTER_OPS)
        yield from (Arc(last.source.id, card, False) for card in exits[1:])
        yield from (Arc(link.source.id, card, False) for link in back_edges for card in exits[:1])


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
    """They run up the side of their box. Left to dot, they would wind through the loop's body."""
    if sideways:
        rects = {item: rect.transposed() for item, rect in rects.items()}
    lanes: Counter[Item | None] = Counter()
    for link in shown.links:
        if link.kind != "back":
            continue
        box = _box_around(link.source, link.target)
        lane = _LANE * (lanes[box] % _LANES)
        lanes[box] += 1
        source, target = rects[link.source], rects[link.target]
        if box in rects:
            side = rects[box].right - 6 - lane
        else:
            beside = (r for r in rects.values() if r.bottom > target.y and r.y < source.bottom)
            side = max([source.right, target.right, *(r.right for r in beside)]) + 16 - lane
        below, above = source.bottom + _CLEARANCE - lane, target.y - _CLEARANCE - 4 + lane / 2
        leave, arrive = source.right - 18, target.right - 18
        corners = [(leave, source.bottom), (leave, below), (side, below)]
        corners += [(side, above), (arrive, above), (arrive, target.y)]
        yield Line([link], [(y, x) for x, y in corners] if sideways else corners)


def _box_around(first: Item, second: Item) -> Item:
    around = list(first.lineage())
    return next(box for box in second.lineage() if box in around)
