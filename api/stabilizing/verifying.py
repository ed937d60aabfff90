"""Runs the original and the padded function from the same state, and compares what they do."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

_TOLERANCES = {tf.float16: 3e-2, tf.bfloat16: 1e-1}
_TOLERANCE = 1e-3
"""Of a tensor's largest magnitude. Padding changes the order in which sums are rounded."""
_NOISE = 1e-6


def compared(
    original: Callable[[], Any], padded: Callable[[], Any], variables: Sequence[Any]
) -> tuple[Any, str | None]:
    """The original's result, and what differs. The variables end as the original leaves them."""
    before = list(map(tf.identity, variables))
    try:
        found = _tensors(padded())
        found_state = list(map(tf.identity, variables))
    finally:
        for variable, value in zip(variables, before, strict=True):
            variable.assign(value)
    result = original()
    outputs = _tensors(result)
    names = [*(f"output {at}" for at in range(len(outputs))), *(f"'{v.name}'" for v in variables)]
    rows = zip(names, (*found, *found_state), (*outputs, *map(tf.identity, variables)), strict=True)
    return result, next((name for name, got, want in rows if not _agree(got, want)), None)


def _tensors(result: Any) -> list[Any]:
    leaves = tf.nest.flatten(result, expand_composites=True)
    return [x for x in leaves if isinstance(x, tf.Tensor) and x.dtype.is_numpy_compatible]


def _agree(got: Any, want: Any) -> bool:
    if got.shape != want.shape or not (want.dtype.is_floating or want.dtype.is_complex):
        return bool(np.array_equal(got, want))
    a, b = (np.asarray(x).astype(complex if x.dtype.is_complex else float) for x in (got, want))
    scale = np.abs(b[np.isfinite(b)]).max(initial=0)
    allowed = _TOLERANCES.get(want.dtype, _TOLERANCE) * scale + _NOISE
    return bool(np.allclose(a, b, rtol=0, atol=allowed, equal_nan=True))
