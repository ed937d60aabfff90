"""Finds the edges that leave a node."""

import bisect
from collections.abc import Iterable

from .node import CONTROL, Edge, Node


class Readers:
    """A graph's edges in three columns, sorted by source.

    Every stage of a large graph has its own, and an object for each edge takes eight times the room.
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
        self._sources = [sources[row] for row in rows]
        self._targets = [targets[row] for row in rows]
        self._slots = [slots[row] for row in rows]

    def of(self, name: str) -> list[Edge]:
        edges = []
        for row in range(bisect.bisect_left(self._sources, name), len(self._sources)):
            if self._sources[row] != name:
                break
            target, slot = self._targets[row], self._slots[row]
            port = CONTROL if slot == CONTROL else target.inputs[slot].port
            edges.append(Edge(name, port, target.name, slot))
        return edges
