"""Remembers the steps on the way to a picture: many for small graphs, and few for huge ones."""

import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import cachetools

from ..graph import Graph

P = ParamSpec("P")
T = TypeVar("T")

_NODES = 300_000
_FEWEST, _MOST = 3, 12
"""The fewest cover the stage in view, the one before it, and the next, which is drawn ahead."""


def recent(graph_of: Callable[[T], Graph]) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Like `lru_cache`, but an answer counts for as many nodes as its graph has."""

    def weight(answer: T) -> int:
        return min(max(len(graph_of(answer)), _NODES // _MOST), _NODES // _FEWEST)

    def decorate(compute: Callable[P, T]) -> Callable[P, T]:
        remember = cachetools.cached(cachetools.LRUCache(_NODES, weight), lock=threading.Lock())
        return cast("Callable[P, T]", remember(compute))

    return decorate
