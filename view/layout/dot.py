"""Speaks to Graphviz's dot. Only numbers go into the DOT text, never a user's names."""

import functools
from collections.abc import Sequence
from typing import Any

from .engine import engine
from .geometry import Arc, Box, Placement, Point, Rect, Route
from .narrowing import stack_loose_parts, stagger_fans

_POINTS_PER_INCH = 72
_GRAPH = "newrank=true nodesep=0.24 ranksep=0.38"
_HASTY = "nslimit=1 nslimit1=1 mclimit=0.1 searchsize=10 remincross=false splines=line"
_NODE = 'node[shape=box fixedsize=true label=""] edge[arrowhead=none]'


def run_dot(
    root: Box, arcs: Sequence[Arc], sideways: bool, seconds: float, hasty: bool = False
) -> Placement | None:
    """Dot's layout, or None if it fails. Boxes are renumbered, so like groups share an answer."""
    everything = list(root.walk())
    numbers = {box.id: number for number, box in enumerate(everything)}
    lengths = stagger_fans([arc for arc in arcs if arc.is_drawn])
    arcs = [*arcs, *stack_loose_parts(root, arcs)]
    statements = [
        _GRAPH,
        _HASTY if hasty else "",
        "rankdir=LR ranksep=0.5" if sideways else "",
        _NODE,
        _contents(root, numbers),
        *(_arc_statement(i, arc, lengths.get(arc, 1), numbers) for i, arc in enumerate(arcs)),
    ]
    answer = _answer("digraph{" + " ".join(statements) + "}", seconds)
    return answer and _read(answer, everything, arcs)


@functools.lru_cache(256)
def _answer(dot: str, seconds: float) -> Any:
    return engine.run(dot, seconds)


def _contents(box: Box, numbers: dict[int, int]) -> str:
    rows = (" ".join(str(numbers[card]) for card in row) for row in box.rows)
    children = (_box_statement(child, numbers) for child in box.children)
    return " ".join([*children, *(f"{{rank=same {row}}}" for row in rows)])


def _box_statement(box: Box, numbers: dict[int, int]) -> str:
    if not box.children:
        width, height = box.width / _POINTS_PER_INCH, box.height / _POINTS_PER_INCH
        return f"{numbers[box.id]}[width={width:.3f} height={height:.3f}]"
    # An empty table keeps room for the heading, and needs no font.
    size = f'WIDTH="{box.width:.0f}" HEIGHT="{max(box.height - box.padding, 8):.0f}"'
    label = (
        f'<<TABLE BORDER="0" CELLSPACING="0" FIXEDSIZE="TRUE" {size}><TR><TD></TD></TR></TABLE>>'
    )
    inside = _contents(box, numbers)
    return f"subgraph cluster{numbers[box.id]}{{margin={box.padding} label={label} {inside}}}"


def _arc_statement(index: int, arc: Arc, length: int, numbers: dict[int, int]) -> str:
    style = "" if arc.is_drawn else " style=invis weight=0"
    return f"{numbers[arc.source]}->{numbers[arc.target]}[id={index} minlen={length}{style}]"


def _read(answer: Any, boxes: Sequence[Box], arcs: Sequence[Arc]) -> Placement:
    top = _numbers(answer["bb"])[3]

    def point(text: str) -> Point:
        x, y = _numbers(text)
        return x, top - y

    placement = Placement()
    for entry in answer["objects"]:
        if entry["name"].startswith("%"):  # A row.
            continue
        box = boxes[int(entry["name"].removeprefix("cluster"))]
        if box.children:
            left, low, right, high = _numbers(entry["bb"])
            placement.rects[box.id] = Rect(left, top - high, right - left, high - low)
        else:
            x, y = point(entry["pos"])
            corner = x - box.width / 2, y - box.height / 2
            placement.rects[box.id] = Rect(*corner, box.width, box.height)
    curves = {int(edge["id"]): edge.get("pos", "") for edge in answer.get("edges", ())}
    for index, arc in enumerate(arcs):
        if arc.is_drawn:
            points = [point(text) for text in curves[index].partition(";")[0].split()]
            placement.routes.append(Route((arc,), points or straight_line(arc, placement)))
    return placement


def straight_line(arc: Arc, placement: Placement) -> list[Point]:
    source, target = placement.rects[arc.source], placement.rects[arc.target]
    start, end = (source.centre[0], source.bottom), (target.centre[0], target.y)
    return [start, start, end, end]


def _numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]
