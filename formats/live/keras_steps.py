"""A Keras model with a dataset, as the function that Keras would call for each batch."""

import itertools
import sys
from collections.abc import Iterable
from typing import Any

from ...graph import JitscopeError
from .calls import Call

MOST_BATCHES = 1000


def keras_calls(model: Any, dataset: Iterable[Any], steps: int | None) -> tuple[Any, list[Call]]:
    """The step of `fit`, for a compiled model and batches with targets; else that of `predict`."""
    keras = sys.modules.get("keras")
    if keras and isinstance(model, keras.Model) and keras.backend.backend() != "tensorflow":
        raise JitscopeError("This Keras does not run on TensorFlow. Use `with jitscope.watch():`.")
    import tensorflow as tf

    batches = list(itertools.islice(dataset, steps or MOST_BATCHES))
    if not batches:
        raise JitscopeError("A Keras model needs a dataset, or a list of batches, as its workload.")
    has_targets = isinstance(batches[0], tuple) and len(batches[0]) > 1
    is_trained = has_targets and getattr(model, "optimizer", None) is not None
    step = model.train_step if is_trained else model.predict_step

    def one_step_on_data(data: Any) -> Any:
        return step(data)

    is_marked = model.jit_compile is True
    function = tf.function(
        one_step_on_data, autograph=False, jit_compile=is_marked, reduce_retracing=True
    )
    return function, [Call((batch,), {}) for batch in batches]
