"""The SVG of edges."""

import itertools
import math
import operator
from collections.abc import Iterator, Sequence

from ...graph import TensorRef
from ...graph.node import CONTROL
from ..layout import Point, Rect
from ..scene.drawing import Line
from ..scene.outline import Item, Link, common_status
from .cards import classes
from .marks import Marks
from .markup import element, number, text

_ARROW_LENGTH, _ARROW_HALF_WIDTH, _CORNER = 6.0, 2.8, 7.0
_MOST_SHORTCUTS = 24
"""More dashed lines than this only hide the picture, and long ones are slow to draw."""
_LABEL_DISTANCE, _LONGEST_SIDEWAYS_LABEL = 13, 5


def draw_edges(marks: Marks) -> Iterator[str]:
    """The edges' SVG. Those that stand out come last, so that they lie on top."""
    labelled_groups: set[Item] = set()
    edges = []
    for line in marks.drawing.lines:
        source = line.links[0].source
        label = "" if source in labelled_groups else _label(line, marks)
        if label and source.group:
            labelled_groups.add(source)
        is_on_top = any(_stands_out(link, marks) for link in line.links)
        edges.append((is_on_top, _edge(line, marks, label)))
    return (svg for _, svg in sorted(edges, key=operator.itemgetter(0)))


def draw_shortcuts(marks: Marks) -> Iterator[str]:
    """The selected and lit cards' true neighbours, where a chip or a box's border hides them."""
    drawing = marks.drawing
    cut_short = [link for line in drawing.lines if not line.reaches_cards for link in line.links]
    chips = [link for link in drawing.outline.links if link.is_chip]
    wanted = [link for link in (*cut_short, *chips) if _stands_out(link, marks)]

    def rank(link: Link) -> tuple[bool, float]:
        ends = drawing.rects[link.source].centre, drawing.rects[link.target].centre
        return not _is_lit(link, marks), math.dist(*ends)

    for link in sorted(wanted, key=rank)[:_MOST_SHORTCUTS]:
        source, target = drawing.rects[link.source], drawing.rects[link.target]
        if drawing.sideways:
            points = [(y, x) for x, y in _swoop(source.transposed(), target.transposed())]
        else:
            points = _swoop(source, target)
        yield _edge(Line([link], points), marks, css="shortcut")


def _swoop(source: Rect, target: Rect) -> list[Point]:
    (x0, y0), (x1, y1) = (source.centre[0], source.bottom), (target.centre[0], target.y)
    reach = min(max(abs(y1 - y0) / 2, 30), 160)
    return [(x0, y0), (x0, y0 + reach), (x1, y1 - reach), (x1, y1)]


def _stands_out(link: Link, marks: Marks) -> bool:
    return _is_lit(link, marks) or marks.selected_item in (link.source, link.target)


def _is_lit(link: Link, marks: Marks) -> bool:
    if link.source not in marks.lit_items or link.target not in marks.lit_items:
        return False
    return any(wire.source in marks.lit and wire.target in marks.lit for wire in link.wires)


def _edge(line: Line, marks: Marks, label: str = "", css: str = "") -> str:
    links = line.links
    kind = "data" if any(link.kind == "data" for link in links) else links[0].kind
    *points, tip = line.points
    base = _towards(tip, next((p for p in reversed(points) if math.dist(p, tip) > 1), tip))
    path = _cornered([*points, base]) if kind == "back" else _curved([*points, base])
    ends = {end for link in links for end in (link.source, link.target)}
    return element(
        "g",
        element("path", d=path, css="line"),
        element("path", d=_arrowhead(base, tip), css="head"),
        label,
        css=classes(
            f"edge {kind}-edge",
            css,
            _liveness(line, marks),
            common_status(link.status for link in links),
            lit=any(_is_lit(link, marks) for link in links),
            active=marks.selected_item in ends,
            const=any(marks.is_const(link.wires[0].source) for link in links),
            bundle=sum(len(link.wires) for link in links) > 3 and kind == "data",
        ),
    )


def _tensors(line: Line) -> set[TensorRef]:
    wires = (wire for link in line.links for wire in link.wires)
    return {TensorRef(wire.source, wire.port) for wire in wires if wire.port != CONTROL}


def _liveness(line: Line, marks: Marks) -> str:
    flow = marks.subject.flow
    values = [flow[tensor] for tensor in _tensors(line) if tensor in flow] if flow else []
    return "live" if any(value is not None for value in values) else "dead" if values else ""


def _label(line: Line, marks: Marks) -> str:
    """A folded card shows no type, so the edge that leaves it does."""
    source, flow = line.links[0].source, marks.subject.flow
    tensors = _tensors(line)
    if not tensors or not line.reaches_cards:
        return ""
    tensor = min(tensors)
    if len(tensors) > 1:
        label = f"{len(tensors)} tensors" if source.group else ""
    elif tensor in flow:
        label = "dead" if flow[tensor] is None else str(flow[tensor])
    elif source.group:
        label = marks.type_of(tensor)
    else:
        label = marks.dialect.port_label(marks.graph_of(tensor.node)[tensor.node], tensor.port)
    if marks.drawing.sideways and len(label) > _LONGEST_SIDEWAYS_LABEL:
        return ""
    start = line.points[0]
    ahead = next((p for p in line.points if math.dist(p, start) > _LABEL_DISTANCE), line.points[-1])
    x, y = _towards(start, ahead, _LABEL_DISTANCE)
    if marks.drawing.sideways:
        return text(label, x - 8, y - 4, "note")
    leans_left = ahead[0] < start[0] - 4
    return text(label, x + (-5 if leans_left else 5), y + 3, classes("note", ending=leans_left))


def _towards(start: Point, end: Point, distance: float = _ARROW_LENGTH) -> Point:
    share = distance / (math.dist(start, end) or 1)
    return start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share


def _arrowhead(base: Point, tip: Point) -> str:
    scale = _ARROW_HALF_WIDTH / _ARROW_LENGTH
    dx, dy = (base[1] - tip[1]) * scale, (tip[0] - base[0]) * scale
    return f"M{_points([tip, (base[0] + dx, base[1] + dy), (base[0] - dx, base[1] - dy)])}z"


def _curved(points: Sequence[Point]) -> str:
    return f"M{_points(points[:1])}C{_points(points[1:])}"


def _cornered(points: Sequence[Point]) -> str:
    path = f"M{_points(points[:1])}"
    for (before, corner), (_, after) in itertools.pairwise(itertools.pairwise(points)):
        radius = min(_CORNER, math.dist(before, corner) / 2, math.dist(corner, after) / 2)
        start, end = _towards(corner, before, radius), _towards(corner, after, radius)
        path += f"L{_points([start])}Q{_points([corner, end])}"
    return f"{path}L{_points(points[-1:])}"


def _points(points: Sequence[Point]) -> str:
    return " ".join(f"{number(x)},{number(y)}" for x, y in points)
