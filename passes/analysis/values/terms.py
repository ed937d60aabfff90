"""Follows small integer tensors as expressions, in which a + (b - a) is b."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ....graph import DType, NDArray, Node
from ....ops.bounded import sizes
from ....ops.bounded.polynomials import Size, product, total
from .value import Value

MOST_TERMS = 64
"""Enough for any shape or matrix of paddings."""
TERM_TYPES = (DType.INT32, DType.INT64, DType.BOOL)

_ELEMENTWISE: Mapping[str, Callable[..., Size]] = {
    **dict.fromkeys(("Add", "AddV2", "AddN"), lambda *terms: total(terms)),
    **dict.fromkeys(("Mul", "LogicalAnd"), lambda a, b: a * b),
    **dict.fromkeys(("Maximum", "LogicalOr"), sizes.maximum),
    **dict.fromkeys(("Select", "SelectV2"), sizes.select),
    "Sub": lambda a, b: a - b,
    "Neg": lambda a: -a,
    "Minimum": sizes.minimum,
    "FloorDiv": sizes.floor_div,
    "FloorMod": sizes.floor_mod,
    "Less": sizes.less,
    "LessEqual": sizes.at_most,
    "Greater": lambda a, b: sizes.less(b, a),
    "GreaterEqual": lambda a, b: sizes.at_most(b, a),
    "Equal": sizes.equal,
    "NotEqual": lambda a, b: 1 - sizes.equal(a, b),
    "LogicalNot": lambda a: 1 - a,
    "Cast": lambda a: a,
}
_REDUCTIONS: Mapping[str, Callable[[Sequence[Size]], Size]] = {
    "Sum": total,
    "Prod": product,
    "Max": functools.partial(functools.reduce, sizes.maximum),
    "Min": functools.partial(functools.reduce, sizes.minimum),
}


def as_terms(elements: Sequence[Size], shape: Sequence[int]) -> NDArray:
    array = np.empty(len(elements), object)
    array[:] = elements
    return array.reshape(shape)


def constant_terms(value: Value) -> NDArray | None:
    """A float has terms too while it holds whole numbers, as in `tf.range(tf.cast(n, float))`."""
    array = value.constant
    if array is None or array.size > MOST_TERMS:
        return None
    is_whole = value.dtype.is_floating and _are_whole(value.upper)
    if not (value.dtype in TERM_TYPES or is_whole):
        return None
    return as_terms([int(number) for number in array.flat], array.shape)


def elementwise_terms(node: Node, inputs: Sequence[Value], dtype: DType) -> NDArray | None:
    rule = _ELEMENTWISE.get(node.op)
    operands = [value.terms for value in inputs if value.terms is not None]
    if rule is None or len(operands) < len(inputs) or not _stays_exact(node, inputs, dtype):
        return None
    if node.op in ("FloorDiv", "FloorMod") and not all(map(_is_divisor, operands[1].flat)):
        return None
    arrays = np.broadcast_arrays(*operands)
    rows = zip(*(array.flat for array in arrays), strict=True)
    return as_terms([rule(*row) for row in rows], arrays[0].shape)


def quotient_terms(node: Node, source: Node, operands: Sequence[Value | None]) -> NDArray | None:
    """Of `ceil(a / b)` or `floor(a / b)` in floats, the usual way to count the tiles in a size."""
    rule = {"Ceil": sizes.ceil_div, "Floor": sizes.floor_div}.get(node.op)
    known = [value.terms for value in operands if value and value.terms is not None]
    if rule is None or source.op != "RealDiv" or len(known) != 2 or any(x.ndim for x in known):
        return None
    a, b = (terms.item() for terms in known)
    return as_terms([rule(a, b)], ()) if sizes.value_range(b)[0] >= 1 else None


def reduced_terms(
    node: Node, x: Value, axes: Sequence[int], shape: Sequence[int]
) -> NDArray | None:
    rule = _REDUCTIONS.get(node.op)
    if rule is None or x.terms is None or not x.terms.size or not _stays_exact(node, [x], x.dtype):
        return None
    rows = np.moveaxis(x.terms, axes, range(-len(axes), 0)).reshape(math.prod(shape), -1)
    return as_terms([rule(list(row)) for row in rows], shape)


def tightened(value: Value, terms: NDArray) -> Value:
    """The value with its terms, and with whatever more they show."""
    if any(not isinstance(t, int) and len(t.terms) > MOST_TERMS for t in terms.flat):
        return value
    ranges = np.array([sizes.value_range(term) for term in terms.flat], float).reshape(-1, 2)
    lower, upper = (column.reshape(terms.shape) for column in ranges.T)
    seen = Value.between(value.dtype, terms.shape, lower, upper)
    if np.isfinite(ranges).sum() > np.isfinite(seen.lower).sum() + np.isfinite(seen.upper).sum():
        return value  # The type wraps round where the terms do not.
    value = value.replace(
        lower=np.maximum(value.lower, seen.lower), upper=np.minimum(value.upper, seen.upper)
    )
    is_number = np.array([isinstance(term, int) for term in terms.flat], bool).reshape(terms.shape)
    known = np.where(is_number, terms, 0).astype(value.dtype.numpy)
    return value.with_static(is_number & value.dynamic, known).replace(terms=terms)


def _is_divisor(size: Size) -> bool:
    return sizes.value_range(size)[0] >= 0


def _stays_exact(node: Node, inputs: Sequence[Value], dtype: DType) -> bool:
    """Terms are computed in int32, which an int64 without bounds may not fit."""
    if node.op == "Cast":
        source = inputs[0].dtype
        if dtype is DType.BOOL or not (dtype in TERM_TYPES or dtype.is_floating):
            return False
        if dtype is DType.INT64 or source is not DType.INT64:
            return dtype in (*TERM_TYPES, DType.FLOAT, DType.DOUBLE)
    elif any(value.dtype not in TERM_TYPES for value in inputs):
        return False
    if node.op in ("Minimum", "Maximum", "Min", "Max"):
        return True
    wide = (value.terms for value in inputs if value.dtype is DType.INT64)
    ends = (
        end for terms in wide if terms is not None for t in terms.flat for end in sizes.limits(t)
    )
    return all(not isinstance(end, float) and _is_small(end) for end in ends)


def _is_small(size: Size) -> bool:
    return not isinstance(size, int) or abs(size) < 2**30


def _are_whole(numbers: NDArray) -> bool:
    return bool((np.isfinite(numbers) & (np.floor(numbers) == numbers)).all())
