"""The topological sort that keeps to file order wherever it has a choice."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from typing import TypeVar

H = TypeVar("H", bound=Hashable)


def topological_order(needs: Mapping[H, Collection[H]]) -> list[H]:
    """Each key after those that it needs. Keys on or after a cycle are left out."""
    keys = list(needs)
    waiting = list(map(len, needs.values()))
    followers: dict[H, list[int]] = defaultdict(list)
    for index, sources in enumerate(needs.values()):
        for source in sources:
            followers[source].append(index)
    ready = [index for index, count in enumerate(waiting) if not count]
    ordered = []
    while ready:
        ordered.append(keys[heapq.heappop(ready)])
        for index in followers.get(ordered[-1], ()):
            waiting[index] -= 1
            if not waiting[index]:
                heapq.heappush(ready, index)
    return ordered
