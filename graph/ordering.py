"""Two orders in which everything comes after what it needs. Neither recurses."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import TypeVar

H = TypeVar("H", bound=Hashable)


def topological_order(needs: Mapping[H, Collection[H]]) -> list[H]:
    """The keys, in their own order wherever there is a choice, less those on or after a cycle."""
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


def post_order(roots: Iterable[H], needs: Callable[[H], Iterable[H]]) -> list[H]:
    """The roots and all that they lead to, depth first."""
    ordered, seen = [], set()
    stack = [(root, False) for root in roots][::-1]
    while stack:
        item, leaving = stack.pop()
        if leaving:
            ordered.append(item)
        elif item not in seen:
            seen.add(item)
            stack += [(item, True), *[(inner, False) for inner in needs(item)][::-1]]
    return ordered
