"""An acyclic graph whose edges can be contracted: TensorFlow's `GraphCycles`.

Where a graph has several maximal partitions, the ranks and the order of the edge lists decide
which one TensorFlow finds. Both are therefore kept exactly as it keeps them.
"""

from collections.abc import Sequence

_LONG = 32


class _EdgeList(list[int]):
    """A list without repeats. Removing an item moves the last one into its place.

    Nearly all are short, and only the long ones are worth the room for an index.
    """

    __slots__ = ("places",)

    def __init__(self) -> None:
        self.places: dict[int, int] | None = None

    def add(self, item: int) -> None:
        if self.places is not None:
            self.places[item] = len(self)
        self.append(item)
        if self.places is None and len(self) > _LONG:
            self.places = {item: place for place, item in enumerate(self)}

    def drop(self, item: int) -> None:
        place = self.index(item) if self.places is None else self.places.pop(item)
        if (last := self.pop()) != item:
            self[place] = last
            if self.places is not None:
                self.places[last] = place


class CycleGraph:
    """Vertices are numbers from 0. Every edge goes from a lower rank to a higher one."""

    def __init__(self, size: int) -> None:
        self._ranks = list(range(size))
        self._successors = [_EdgeList() for _ in range(size)]
        self._predecessors = [_EdgeList() for _ in range(size)]

    def __len__(self) -> int:
        return len(self._ranks)

    def successors(self, vertex: int) -> list[int]:
        return self._successors[vertex].copy()

    def by_descending_rank(self, vertices: Sequence[int]) -> list[int]:
        return sorted(vertices, key=self._ranks.__getitem__, reverse=True)

    def insert(self, source: int, target: int) -> bool:
        """Adds an edge, unless that would close a cycle."""
        successors = self._successors[source]
        if target in (successors.places or successors):
            return True
        if self._ranks[source] >= self._ranks[target] and not self._reorder(source, target):
            return False
        successors.add(target)
        self._predecessors[target].add(source)
        return True

    def contract(self, source: int, target: int) -> int | None:
        """Joins an edge's ends and gives the survivor, or None if another path links them."""
        self._successors[source].drop(target)
        self._predecessors[target].drop(source)
        if self._reaches(source, target):
            self.insert(source, target)
            return None
        kept, gone = source, target
        if self._degree(target) > self._degree(source):
            kept, gone = target, source
        successors, predecessors = self._successors[gone], self._predecessors[gone]
        for vertex in successors:
            self._predecessors[vertex].drop(gone)
        for vertex in predecessors:
            self._successors[vertex].drop(gone)
        for vertex in successors:
            self.insert(kept, vertex)
        for vertex in predecessors:
            self.insert(vertex, kept)
        return kept

    def _degree(self, vertex: int) -> int:
        return len(self._successors[vertex]) + len(self._predecessors[vertex])

    def _reaches(self, source: int, target: int) -> bool:
        """Searches from both ends, always from the side that has done less work."""
        ranks, successors, predecessors = self._ranks, self._successors, self._predecessors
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

    def _within(self, start: int, edges: Sequence[_EdgeList], low: int, high: int) -> set[int]:
        """What `start` leads to without leaving a range of ranks."""
        ranks = self._ranks
        found, pending = {start}, [start]
        for current in pending:
            for vertex in edges[current]:
                if low <= ranks[vertex] <= high and vertex not in found:
                    found.add(vertex)
                    pending.append(vertex)
        return found
