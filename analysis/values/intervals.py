"""Sound bounds for ops that work element by element. An op that is not here has none."""

import functools
from collections.abc import Callable, Mapping
from typing import TypeAlias

import numpy as np

from ...graph import DType, NDArray

Bounds: TypeAlias = tuple[NDArray, NDArray]
_UNKNOWN = np.array(-np.inf), np.array(np.inf)


def _rising(function: Callable[..., NDArray]) -> Callable[..., Bounds]:
    """The rule for a function that never falls when an operand rises."""
    return lambda *operands: (
        function(*(lower for lower, _ in operands)),
        function(*(upper for _, upper in operands)),
    )


def _rising_roughly(function: Callable[[NDArray], NDArray]) -> Callable[[Bounds], Bounds]:
    """The rule for a rising function that is computed to within a few ulps."""

    def bounds(x: Bounds) -> Bounds:
        lower, upper = map(function, x)
        return lower - 1e-5 * np.abs(lower), upper + 1e-5 * np.abs(upper)

    return bounds


def _negative(x: Bounds) -> Bounds:
    return -x[1], -x[0]


def _difference(x: Bounds, y: Bounds) -> Bounds:
    return x[0] - y[1], x[1] - y[0]


def _absolute(x: Bounds) -> Bounds:
    return np.maximum(np.maximum(x[0], -x[1]), 0), np.maximum(-x[0], x[1])


def _square(x: Bounds) -> Bounds:
    return _rising(np.square)(_absolute(x))


def _corners(function: Callable[[NDArray, NDArray], NDArray], x: Bounds, y: Bounds) -> Bounds:
    """0 times infinity and infinity over infinity count as 0; other corners cover the rest."""
    corners = [np.nan_to_num(function(a, b), posinf=np.inf, neginf=-np.inf) for a in x for b in y]
    return functools.reduce(np.minimum, corners), functools.reduce(np.maximum, corners)


def _quotient(x: Bounds, y: Bounds) -> Bounds:
    return choose((y[0] > 0) | (y[1] < 0), _corners(np.divide, x, y), _UNKNOWN)


def _floor_quotient(x: Bounds, y: Bounds) -> Bounds:
    lower, upper = _rising(np.floor)(_quotient(x, y))
    # A quotient just below 0 rounds to -1, but the corner at infinity is 0 itself.
    may_differ = ((x[0] < 0) & (y[1] > 0)) | ((x[1] > 0) & (y[0] < 0))
    return np.where(may_differ, np.minimum(lower, -1), lower), upper


def _floor_remainder(x: Bounds, y: Bounds, step: int) -> Bounds:
    """Bounds a remainder that has the divisor's sign, and is at least `step` short of it."""
    upper = np.maximum(y[1] - step, 0)
    upper = np.where((x[0] >= 0) & (y[0] >= 0), np.minimum(upper, x[1]), upper)
    return np.minimum(y[0] + step, 0), upper


def _truncated_remainder(x: Bounds, y: Bounds, step: int) -> Bounds:
    """Bounds a remainder that has the dividend's sign."""
    most = np.maximum(_absolute(y)[1] - step, 0)
    return np.maximum(np.minimum(x[0], 0), -most), np.minimum(np.maximum(x[1], 0), most)


def _less(x: Bounds, y: Bounds) -> Bounds:
    return x[1] < y[0], x[0] < y[1]


def _at_most(x: Bounds, y: Bounds) -> Bounds:
    return x[1] <= y[0], x[0] <= y[1]


def _equal(x: Bounds, y: Bounds) -> Bounds:
    return _rising(np.minimum)(_at_most(x, y), _at_most(y, x))


def _opposite(x: Bounds) -> Bounds:
    return 1.0 - x[1], 1.0 - x[0]


def choose(condition: NDArray, x: Bounds, y: Bounds) -> Bounds:
    return np.where(condition, x[0], y[0]), np.where(condition, x[1], y[1])


def cast(x: Bounds, dtype: DType) -> Bounds:
    if dtype is DType.BOOL:
        return _opposite(_equal(x, (np.zeros(()), np.zeros(()))))
    return _rising(np.trunc)(x) if dtype.is_integer else x


def without_zero(divisor: Bounds) -> Bounds:
    """An integer divisor is never 0, so an end of 0 moves inwards."""
    lower, upper = divisor
    return np.where(lower == 0, 1, lower), np.where(upper == 0, -1, upper)


COMMON: Mapping[str, Callable[..., Bounds]] = {
    **dict.fromkeys(("Add", "AddV2"), _rising(np.add)),
    **dict.fromkeys(("Minimum", "LogicalAnd"), _rising(np.minimum)),
    **dict.fromkeys(("Maximum", "LogicalOr"), _rising(np.maximum)),
    "ClipByValue": _rising(lambda x, low, high: np.maximum(np.minimum(x, high), low)),
    "Sub": _difference,
    "Mul": functools.partial(_corners, np.multiply),
    "Neg": _negative,
    "Abs": _absolute,
    "Square": _square,
    "Sign": _rising(np.sign),
    "Relu": _rising(lambda x: np.maximum(x, 0)),
    "Relu6": _rising(lambda x: np.clip(x, 0, 6)),
    "Floor": _rising(np.floor),
    "Ceil": _rising(np.ceil),
    **dict.fromkeys(("Round", "Rint"), _rising(np.rint)),
    "LogicalNot": _opposite,
}
INTEGER: Mapping[str, Callable[..., Bounds]] = {
    **COMMON,
    "AddN": _rising(lambda *terms: functools.reduce(np.add, terms)),
    "FloorDiv": lambda x, y: _floor_quotient(x, without_zero(y)),
    **dict.fromkeys(
        ("Div", "TruncateDiv"), lambda x, y: _rising(np.trunc)(_quotient(x, without_zero(y)))
    ),
    "FloorMod": functools.partial(_floor_remainder, step=1),
    **dict.fromkeys(("Mod", "TruncateMod"), functools.partial(_truncated_remainder, step=1)),
    # A float's comparisons are left out, since its bounds allow NaN.
    "Less": _less,
    "LessEqual": _at_most,
    "Greater": lambda x, y: _less(y, x),
    "GreaterEqual": lambda x, y: _at_most(y, x),
    "Equal": _equal,
    "NotEqual": lambda x, y: _opposite(_equal(x, y)),
}
FLOATING: Mapping[str, Callable[..., Bounds]] = {
    **COMMON,
    **dict.fromkeys(("Div", "RealDiv"), _quotient),
    "FloorMod": functools.partial(_floor_remainder, step=0),
    **dict.fromkeys(("Mod", "TruncateMod"), functools.partial(_truncated_remainder, step=0)),
    "Sqrt": _rising_roughly(lambda x: np.sqrt(np.maximum(x, 0))),
    "Exp": _rising_roughly(np.exp),
    "Log": _rising_roughly(lambda x: np.log(np.maximum(x, 0))),
    "Tanh": _rising_roughly(np.tanh),
    "Sigmoid": _rising_roughly(lambda x: 1 / (1 + np.exp(-x))),
}
