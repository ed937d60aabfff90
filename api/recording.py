"""Records the calls that a live `tf.function` really gets."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from ..formats.saving import write_arrays, write_graph
from ..formats.tensorflow import live
from ..graph import JitscopeError, NDArray
from .sources import feeds_of

_SMALL = 8
"""An integer or boolean array of up to this many values may be a size, an index or a switch."""


class Recorder:
    """Call it in place of the function, then `save` what it saw."""

    def __init__(self, function: Any, shapes_only: bool, max_calls: int) -> None:
        if not live.is_function(function):
            raise JitscopeError("Only a tf.function can be recorded. Wrap it in tf.function first.")
        self._function, self._shapes_only, self._max_calls = function, shapes_only, max_calls
        self._calls: list[live.RecordedCall] = []

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        result = self._function(*args, **kwargs)
        if len(self._calls) < self._max_calls:
            call = live.read_call(self._function, *args, **kwargs)
            tensors = list(map(_blanked, call.tensors)) if self._shapes_only else call.tensors
            self._calls.append(live.RecordedCall(call.skeleton, tensors))
        return result

    def save(self, folder: str | os.PathLike[str]) -> tuple[Path, Path]:
        """Writes `graph.pb` and `feeds.npz`, and returns their paths."""
        if not self._calls:
            raise JitscopeError("Nothing was recorded. Call the recorder in place of the function.")
        concrete = live.trace(self._function, self._calls)
        model = live.read_concrete_function(concrete, with_values=not self._shapes_only)
        Path(folder).mkdir(parents=True, exist_ok=True)
        graph, feeds = Path(folder, "graph.pb"), Path(folder, "feeds.npz")
        write_graph(model.graph, graph)
        write_arrays(feeds_of(live.input_names(concrete), self._calls), feeds)
        return graph, feeds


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
