"""Follows small integer tensors as expressions, in which a + (b - a) is b."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ...graph import DType, NDArray, Node
from ...ops.sizes import symbolic
from ...ops.sizes.polynomials import Size, product, total
from ..moves import MOST_TERMS
from .value import ValueRange

TERM_TYPES = (DType.INT32, DType.INT64, DType.BOOL)

_ELEMENTWISE: Mapping[str, Callable[..., Size]] = {
    **dict.fromkeys(("Add", "AddV2", "AddN"), lambda *terms: total(terms)),
    **dict.fromkeys(("Mul", "LogicalAnd"), lambda a, b: a * b),
    **dict.fromkeys(("Maximum", "LogicalOr"), symbolic.maximum),
    **dict.fromkeys(("Select", "SelectV2"), symbolic.select),
    "Sub": lambda a, b: a - b,
    "Neg": lambda a: -a,
    "Minimum": symbolic.minimum,
    "FloorDiv": symbolic.floor_div,
    "FloorMod": symbolic.floor_mod,
    "Less": symbolic.less,
    "LessEqual": symbolic.at_most,
    "Greater": lambda a, b: symbolic.less(b, a),
    "GreaterEqual": lambda a, b: symbolic.at_most(b, a),
    "Equal": symbolic.equal,
    "NotEqual": lambda a, b: 1 - symbolic.equal(a, b),
    "LogicalNot": lambda a: 1 - a,
    "Cast": lambda a: a,
}
_REDUCTIONS: Mapping[str, Callable[[Sequence[Size]], Size]] = {
    "Sum": total,
    "Prod": product,
    "Max": functools.partial(functools.reduce, symbolic.maximum),
    "Min": functools.partial(functools.reduce, symbolic.minimum),
}


def as_terms(elements: Sequence[Size | None], shape: Sequence[int]) -> NDArray:
    array = np.empty(len(elements), object)
    array[:] = elements
    return array.reshape(shape)


def constant_terms(value: ValueRange) -> NDArray | None:
    """A float has terms too while it holds whole numbers, as in `tf.range(tf.cast(n, float))`."""
    array = value.constant
    if array is None or array.size > MOST_TERMS:
        return None
    is_whole = value.dtype.is_floating and _are_whole(value.upper)
    if not (value.dtype in TERM_TYPES or is_whole):
        return None
    return as_terms([int(number) for number in array.flat], array.shape)


def elementwise_terms(node: Node, inputs: Sequence[ValueRange], dtype: DType) -> NDArray | None:
    operands = [value.terms for value in inputs if value.terms is not None]
    if len(operands) < len(inputs) or not _stays_exact(node, inputs, dtype):
        return None
    arrays = np.broadcast_arrays(*operands)
    terms = [term_of(node.op, row) for row in zip(*(x.flat for x in arrays), strict=True)]
    return None if None in terms else as_terms(terms, arrays[0].shape)


def term_of(op: str, operands: Sequence[Size]) -> Size | None:
    """One element of an elementwise op, as an expression; None if there is none for it."""
    if op in ("FloorDiv", "FloorMod") and symbolic.value_range(operands[1])[0] < 0:
        return None
    return _ELEMENTWISE[op](*operands) if op in _ELEMENTWISE else None


def quotient_terms(
    node: Node, source: Node, operands: Sequence[ValueRange | None]
) -> NDArray | None:
    """The terms of `ceil(a / b)` or `floor(a / b)` in floats, as tiles are counted."""
    rule = {"Ceil": symbolic.ceil_div, "Floor": symbolic.floor_div}.get(node.op)
    known = [value.terms for value in operands if value and value.terms is not None]
    if rule is None or source.op != "RealDiv" or len(known) != 2 or any(x.ndim for x in known):
        return None
    a, b = (terms.item() for terms in known)
    return as_terms([rule(a, b)], ()) if symbolic.value_range(b)[0] >= 1 else None


def reduced_terms(
    node: Node, x: ValueRange, axes: Sequence[int], shape: Sequence[int]
) -> NDArray | None:
    rule = _REDUCTIONS.get(node.op)
    if rule is None or x.terms is None or not x.terms.size or not _stays_exact(node, [x], x.dtype):
        return None
    rows = np.moveaxis(x.terms, axes, range(-len(axes), 0)).reshape(math.prod(shape), -1)
    return as_terms([rule(list(row)) for row in rows], shape)


def tightened(value: ValueRange, terms: NDArray) -> ValueRange:
    """The value with its terms, and with whatever more they show."""
    if any(not isinstance(t, int) and len(t.terms) > MOST_TERMS for t in terms.flat):
        return value
    ranges = np.array([symbolic.value_range(term) for term in terms.flat], float).reshape(-1, 2)
    lower, upper = (column.reshape(terms.shape) for column in ranges.T)
    seen = ValueRange.between(value.dtype, terms.shape, lower, upper)
    if np.isfinite(ranges).sum() > np.isfinite(seen.lower).sum() + np.isfinite(seen.upper).sum():
        return value  # The type wraps round where the terms do not.
    value = value.replace(
        lower=np.maximum(value.lower, seen.lower), upper=np.minimum(value.upper, seen.upper)
    )
    is_number = np.array([isinstance(term, int) for term in terms.flat], bool).reshape(terms.shape)
    known = np.where(is_number, terms, 0).astype(value.dtype.numpy)
    return value.with_static(is_number & value.dynamic, known).replace(terms=terms)


def _stays_exact(node: Node, inputs: Sequence[ValueRange], dtype: DType) -> bool:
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
        end for terms in wide if terms is not None for t in terms.flat for end in symbolic.limits(t)
    )
    return all(not isinstance(end, float) and _is_small(end) for end in ends)


def _is_small(size: Size) -> bool:
    return not isinstance(size, int) or abs(size) < 2**30


def _are_whole(numbers: NDArray) -> bool:
    return bool((np.isfinite(numbers) & (np.floor(numbers) == numbers)).all())
