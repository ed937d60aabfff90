"""An acyclic graph whose edges can be contracted: TensorFlow's `GraphCycles`.

Where a graph has several maximal partitions, the ranks and the order of the edge lists decide
which one TensorFlow finds. Both are therefore kept exactly as it keeps them.
"""

import array
from collections.abc import Sequence

_LONG = 32


class _Neighbours:
    """Each vertex's neighbours on one side. Removing one moves the last into its place.

    Most vertices have few, and a tuple takes the least room. The others get a list and an index.
    """

    def __init__(self, size: int) -> None:
        self.of: list[Sequence[int]] = [()] * size
        self._indexed: dict[int, tuple[list[int], dict[int, int]]] = {}

    def has(self, vertex: int, other: int) -> bool:
        return other in (self._indexed[vertex][1] if vertex in self._indexed else self.of[vertex])

    def add(self, vertex: int, other: int) -> None:
        if vertex in self._indexed:
            items, places = self._indexed[vertex]
            places[other] = len(items)
            items.append(other)
        elif len(self.of[vertex]) < _LONG:
            self.of[vertex] = (*self.of[vertex], other)
        else:
            self.of[vertex] = items = [*self.of[vertex], other]
            self._indexed[vertex] = items, {item: place for place, item in enumerate(items)}

    def drop(self, vertex: int, other: int) -> None:
        if vertex in self._indexed:
            items, places = self._indexed[vertex]
            places[items[-1]] = place = places[other]
            del places[other]
            items[place] = items[-1]
            items.pop()
        else:
            items = list(self.of[vertex])
            items[items.index(other)] = items[-1]
            self.of[vertex] = tuple(items[:-1])

    def take(self, vertex: int) -> Sequence[int]:
        """Leaves the vertex with none."""
        taken, self.of[vertex] = self.of[vertex], ()
        self._indexed.pop(vertex, None)
        return taken


class CycleGraph:
    """Vertices are numbers from 0. Every edge goes from a lower rank to a higher one."""

    def __init__(self, size: int) -> None:
        self._ranks = array.array("i", range(size))
        self._successors = _Neighbours(size)
        self._predecessors = _Neighbours(size)

    def __len__(self) -> int:
        return len(self._ranks)

    def successors(self, vertex: int) -> list[int]:
        return list(self._successors.of[vertex])

    def by_descending_rank(self, vertices: Sequence[int]) -> list[int]:
        return sorted(vertices, key=self._ranks.__getitem__, reverse=True)

    def insert(self, source: int, target: int) -> bool:
        """Adds an edge, unless that would close a cycle."""
        if self._successors.has(source, target):
            return True
        if self._ranks[source] >= self._ranks[target] and not self._reorder(source, target):
            return False
        self._successors.add(source, target)
        self._predecessors.add(target, source)
        return True

    def contract(self, source: int, target: int) -> int | None:
        """Joins an edge's ends and gives the survivor, or None if another path links them."""
        self._successors.drop(source, target)
        self._predecessors.drop(target, source)
        if self._reaches(source, target):
            self.insert(source, target)
            return None
        kept, gone = source, target
        if self._degree(target) > self._degree(source):
            kept, gone = target, source
        successors, predecessors = self._successors.take(gone), self._predecessors.take(gone)
        for vertex in successors:
            self._predecessors.drop(vertex, gone)
        for vertex in predecessors:
            self._successors.drop(vertex, gone)
        for vertex in successors:
            self.insert(kept, vertex)
        for vertex in predecessors:
            self.insert(vertex, kept)
        return kept

    def _degree(self, vertex: int) -> int:
        return len(self._successors.of[vertex]) + len(self._predecessors.of[vertex])

    def _reaches(self, source: int, target: int) -> bool:
        """Searches from both ends, always from the side that has done less work."""
        ranks, successors, predecessors = self._ranks, self._successors.of, self._predecessors.of
        low, high = ranks[source], ranks[target]
        after, before = {source}, {target}
        forward, backward = [source], [target]
        lead = 0
        while forward and backward:
            ahead, behind = successors[forward[-1]], predecessors[backward[-1]]
            if lead + len(ahead) <= len(behind):
                lead += len(ahead)
                neighbours, pending, seen, goal = ahead, forward, after, before
            else:
                lead -= len(behind)
                neighbours, pending, seen, goal = behind, backward, before, after
            pending.pop()
            if not goal.isdisjoint(neighbours):
                return True
            for vertex in neighbours:
                if low < ranks[vertex] < high and vertex not in seen:
                    seen.add(vertex)
                    pending.append(vertex)
        return False

    def _reorder(self, source: int, target: int) -> bool:
        """Pearce and Kelly's step: makes room for an edge that goes against the ranks."""
        ranks = self._ranks
        low, high = ranks[target], ranks[source]
        later = self._within(target, self._successors, low, high)
        if source in later:
            return False
        earlier = self._within(source, self._predecessors, low, high)
        moved = sorted(earlier, key=ranks.__getitem__) + sorted(later, key=ranks.__getitem__)
        for vertex, rank in zip(moved, sorted(map(ranks.__getitem__, moved)), strict=True):
            ranks[vertex] = rank
        return True

    def _within(self, start: int, edges: _Neighbours, low: int, high: int) -> set[int]:
        """What `start` leads to without leaving a range of ranks."""
        ranks = self._ranks
        found, pending = {start}, [start]
        for current in pending:
            for vertex in edges.of[current]:
                if low <= ranks[vertex] <= high and vertex not in found:
                    found.add(vertex)
                    pending.append(vertex)
        return found
