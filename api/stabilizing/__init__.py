"""`jitscope.stabilize`: a function or a Keras model that compiles once for each bucket of sizes.

All but the report is loaded by the first use, since it imports TensorFlow or the fix passes.
"""

import functools
from collections.abc import Iterable
from typing import Any

from ...formats import live
from ...graph import JitscopeError
from .report import Stabilization

__all__ = ["Stabilization", "stabilize"]


def stabilize(
    target: Any = None, examples: Iterable[Any] = (), *, bounds: str = "", verify: int = 0
) -> Any:
    """A drop-in for a `tf.function(jit_compile=True)` or a Keras model, which pads and masks.

    `examples` are calls, or a model's batches, to choose buckets from; they are never run. `bounds`
    gives buckets, as in `"tokens:1=64,128; n=pow2"`. The first `verify` padded calls also run the
    original, and are compared with it. The result's `stabilization` tells what was done.
    """
    if target is None:
        return functools.partial(stabilize, examples=examples, bounds=bounds, verify=verify)
    if live.is_concrete_function(target) or hasattr(target, "eval_shape") or not callable(target):
        raise JitscopeError(
            f"Cannot stabilize a {type(target).__name__}. Give a tf.function, a Python function "
            "of TensorFlow ops, or a Keras model."
        )
    from .settings import Settings

    is_model = live.is_keras_model(target)
    settings = Settings.of(examples, is_model, bounds, verify)
    if is_model:
        from .keras_models import stabilize_model

        return stabilize_model(target, settings)
    from .function import stabilize_function

    return stabilize_function(target, settings)
