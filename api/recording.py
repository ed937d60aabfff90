"""Records the calls that a live `tf.function` really gets."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from ..formats import Selection, live
from ..formats.saving import write_arrays, write_graph
from ..graph import Graph, JitscopeError, NDArray
from ..graph.paths import ancestors
from .functions import one_graph

_SMALL = 8
"""An integer or boolean array of up to this many values may be a size, an index or a switch."""


class Recorder:
    """Call it in place of the function, then `save` what it saw."""

    def __init__(self, function: Any, shapes_only: bool, max_calls: int) -> None:
        if not live.is_function(function):
            raise JitscopeError("Only a tf.function can be recorded. Wrap it in tf.function first.")
        self._function, self._shapes_only, self._max_calls = function, shapes_only, max_calls
        self._calls: list[live.Call] = []
        self._captures = live.Captures(with_values=not shapes_only)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        import tensorflow as tf

        if len(self._calls) >= self._max_calls:
            return self._function(*args, **kwargs)
        call = live.Call(*tf.nest.map_structure(self._kept, (args, kwargs)))
        # The call is about to make this very trace.
        for variable in self._function.get_concrete_function(*args, **kwargs).variables:
            self._captures.remember(variable)
        result = self._function(*args, **kwargs)
        self._calls.append(call)
        return result

    def save(self, folder: str | os.PathLike[str]) -> tuple[Path, Path]:
        """Writes `graph.pb` and `feeds.npz`, and returns their paths."""
        if not self._calls:
            raise JitscopeError("Nothing was recorded. Call the recorder in place of the function.")
        model, selection = one_graph(self._function, self._calls, Selection(), self._captures)
        graph = _without_loose_ends(model.graph)
        if live.is_jit_compiled(self._function):
            graph = live.as_marked_call(graph, f"recorded_{model.name}")
        feeds = dict(selection.feeds or {})
        Path(folder).mkdir(parents=True, exist_ok=True)
        paths = Path(folder, "graph.pb"), Path(folder, "feeds.npz")
        write_graph(graph, paths[0])
        write_arrays(
            {k: _blanked(x) for k, x in feeds.items()} if self._shapes_only else feeds, paths[1]
        )
        return paths

    def _kept(self, leaf: Any) -> Any:
        """An argument as it is now, since an array or a variable may change before `save`."""
        import tensorflow as tf

        if isinstance(leaf, tf.Variable):
            self._captures.remember(leaf)
        elif isinstance(leaf, np.ndarray | tf.Tensor) and self._shapes_only:
            return _blanked(np.array(leaf))
        return leaf.copy() if isinstance(leaf, np.ndarray) else leaf


def _without_loose_ends(graph: Graph) -> Graph:
    """A file's default fetches are what nothing reads, which must be the outputs alone."""
    needed = ancestors(graph, graph.ends)
    nodes = {node.name: node for node in graph if node.name in needed or node.op == "Placeholder"}
    return graph.replace(nodes=nodes)


def record(function: Any, *, shapes_only: bool = False, max_calls: int = 1000) -> Recorder:
    """Wraps a `tf.function`, keeping its first `max_calls` calls.

    With `shapes_only`, arguments other than small integers become zeros, and the values of
    variables are left out. Constants in the function's own code stay in the graph.
    """
    return Recorder(function, shapes_only, max_calls)


def _blanked(array: NDArray) -> NDArray:
    if array.dtype.kind in "biu" and array.size <= _SMALL:
        return array
    zero = np.array(b"" if array.dtype.kind == "O" else 0, array.dtype)
    return np.broadcast_to(zero, array.shape)
