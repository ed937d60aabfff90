"""Remembers an analysis for as long as its graph lives."""

import functools
import weakref
from collections.abc import Callable
from typing import TypeVar

from ..graph import Graph

T = TypeVar("T")


def per_graph(analysis: Callable[[Graph], T]) -> Callable[[Graph], T]:
    """Runs `analysis` once a graph. Its answer must not hold the graph, or neither is freed."""
    answers: weakref.WeakKeyDictionary[Graph, T] = weakref.WeakKeyDictionary()

    @functools.wraps(analysis)
    def cached(graph: Graph) -> T:
        if graph not in answers:
            answers[graph] = analysis(graph)
        return answers[graph]

    return cached
