"""What goes into a layout, and what comes out. Units are pixels, and y grows downwards."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

Point: TypeAlias = tuple[float, float]


class Box(NamedTuple):
    """A card of this size or, if it has children, a box with a heading of this size."""

    id: int
    width: float
    height: float
    children: tuple[Box, ...] = ()
    padding: float = 0
    rows: tuple[tuple[int, ...], ...] = ()
    """Sets of its cards that are each to stand side by side."""

    def walk(self) -> Iterator[Box]:
        """Itself, then all inside it, each before its children."""
        boxes = [self]
        for box in boxes:
            yield box
            boxes += box.children


class Arc(NamedTuple):
    """An edge from one card to another. One that is not drawn only puts its target further down."""

    source: int
    target: int
    is_drawn: bool = True


class Rect(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def centre(self) -> Point:
        return self.x + self.width / 2, self.y + self.height / 2

    def moved(self, dx: float, dy: float) -> Rect:
        return Rect(self.x + dx, self.y + dy, self.width, self.height)

    def transposed(self) -> Rect:
        return Rect(self.y, self.x, self.height, self.width)

    @staticmethod
    def around(rects: Iterable[Rect]) -> Rect:
        left, top, right, bottom = zip(*((r.x, r.y, r.right, r.bottom) for r in rects), strict=True)
        return Rect(min(left), min(top), max(right) - min(left), max(bottom) - min(top))


class Route(NamedTuple):
    arcs: tuple[Arc, ...]
    """Several, where they share a line that stops at a box's border."""
    points: Sequence[Point]
    """A start, then three points for each cubic curve. It ends at the arrow's tip."""

    def moved(self, dx: float, dy: float) -> Route:
        return Route(self.arcs, [(x + dx, y + dy) for x, y in self.points])


@dataclass
class Placement:
    rects: dict[int, Rect] = field(default_factory=dict)
    routes: list[Route] = field(default_factory=list)
