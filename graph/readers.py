"""Finds the edges that leave a node."""

import array
import bisect
from collections.abc import Iterable

from .node import CONTROL, Edge, Node


class Readers:
    """A graph's edges in three columns, sorted by source.

    Each stage of a large graph has its own, so an object for each edge would take too much room.
    """

    def __init__(self, nodes: Iterable[Node]) -> None:
        sources: list[str] = []
        targets: list[Node] = []
        slots: list[int] = []
        for node in nodes:
            for slot, (source, _) in enumerate(node.inputs):
                sources.append(source)
                targets.append(node)
                slots.append(slot)
            for source in node.controls:
                sources.append(source)
                targets.append(node)
                slots.append(CONTROL)
        rows = sorted(range(len(sources)), key=sources.__getitem__)
        self._sources = tuple(map(sources.__getitem__, rows))
        self._targets = tuple(map(targets.__getitem__, rows))
        self._slots = array.array("i", map(slots.__getitem__, rows))

    def of(self, name: str) -> list[Edge]:
        edges = []
        for row in range(bisect.bisect_left(self._sources, name), len(self._sources)):
            if self._sources[row] != name:
                break
            target, slot = self._targets[row], self._slots[row]
            port = CONTROL if slot == CONTROL else target.inputs[slot].port
            edges.append(Edge(name, port, target.name, slot))
        return edges
