"""Names for the functions that a rewrite makes."""

import functools
import itertools
from collections import Counter

from ....graph import Graph


class Library:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._taken: set[str] = set()

    def name_for(self, function: str) -> str:
        """A function keeps its name if no other node can mean it, so its bodies can be compared."""
        if self._each_has_one_caller:
            return function
        names = (f"{function}_padded_{n}" for n in itertools.count(1))
        name = next(n for n in names if n not in self._taken and n not in self._graph.functions)
        self._taken.add(name)
        return name

    @functools.cached_property
    def _each_has_one_caller(self) -> bool:
        graph = self._graph
        nodes = itertools.chain(graph, *(function.body for function in graph.functions.values()))
        uses = Counter(name for node in nodes for name in (node.op, *node.function_names))
        return all(uses[name] <= 1 for name in graph.functions)
