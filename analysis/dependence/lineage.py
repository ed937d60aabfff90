"""Searches of the dependence relation, each of which visits a fact only once."""

from __future__ import annotations

import heapq
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

from .relation import Aspect, Fact, Narrowing, is_feed, moves_by_itself, sources_of

_TrailKey: TypeAlias = Fact | Aspect
"""Keys a shortest path: one for each feed, and one an aspect for all that moves by itself."""


class Trail(NamedTuple):
    """The shortest way from `source` to `fact`, last step first."""

    length: int
    source: Fact
    fact: Fact
    before: Trail | None

    @property
    def path(self) -> tuple[Fact, ...]:
        facts, trail = [self.fact], self.before
        while trail:
            facts.append(trail.fact)
            trail = trail.before
        return tuple(reversed(facts))


def ancestry(starts: Iterable[Fact], keep: Callable[[Fact], bool]) -> dict[Fact, Trail]:
    """All that the starts depend on through facts to `keep`, each with its trail from the nearest
    start. Such a trail runs against the edges."""
    found = {start: Trail(0, start, start, None) for start in starts if keep(start)}
    for trail in (trails := list(found.values())):
        for source in sources_of(trail.fact, False, None):
            if source not in found and keep(source):
                found[source] = _longer(trail, source)
                trails.append(found[source])
    return found


class Lineage:
    """The feeds and movers behind any number of facts, which share what has been searched.

    With `choices`, a shape also depends on which branch ran and on how often a loop did.
    """

    def __init__(self, choices: bool, narrow: Narrowing | None = None) -> None:
        self._choices, self._narrow = choices, narrow
        self._trails: dict[Fact, dict[_TrailKey, Trail]] = {}

    def feeds(self, fact: Fact) -> list[Trail]:
        """The trail from each feed behind a fact, nearest first."""
        return [trail for key, trail in self._behind(fact).items() if isinstance(key, Fact)]

    def mover(self, fact: Fact, aspect: Aspect) -> Trail | None:
        """The trail from the nearest loop variable, random op or assigned variable."""
        return self._behind(fact).get(aspect)

    def _behind(self, fact: Fact) -> dict[_TrailKey, Trail]:
        if fact not in self._trails:
            self._spread(*self._explore(fact))
        return self._trails[fact]

    def _explore(self, start: Fact) -> tuple[dict[Fact, list[Fact]], list[tuple[_TrailKey, Trail]]]:
        """The readers among the facts not met before, and the trails that lead into those facts."""
        readers: dict[Fact, list[Fact]] = defaultdict(list)
        entering: list[tuple[_TrailKey, Trail]] = []
        fresh, self._trails[start] = [start], {}
        for fact in fresh:
            if is_feed(fact) or moves_by_itself(fact):
                entering.append(
                    (fact if is_feed(fact) else fact.aspect, Trail(0, fact, fact, None))
                )
            for source in sources_of(fact, self._choices, self._narrow):
                if source not in self._trails:
                    self._trails[source] = {}
                    fresh.append(source)
                readers[source].append(fact)
                entering += ((key, _longer(t, fact)) for key, t in self._trails[source].items())
        return readers, entering

    def _spread(
        self, readers: dict[Fact, list[Fact]], entering: Iterable[tuple[_TrailKey, Trail]]
    ) -> None:
        order = itertools.count()
        heap = sorted((trail.length, next(order), key, trail) for key, trail in entering)
        while heap:
            length, _, key, trail = heapq.heappop(heap)
            if self._trails[trail.fact].setdefault(key, trail) is trail:
                for reader in readers[trail.fact]:
                    heapq.heappush(heap, (length + 1, next(order), key, _longer(trail, reader)))


def _longer(trail: Trail, fact: Fact) -> Trail:
    return Trail(trail.length + 1, trail.source, fact, trail)
