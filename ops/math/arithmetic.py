"""Elementwise arithmetic, comparisons, logic and complex numbers."""

import numpy as np

from ...graph.tensors import static_shape
from ..core import AbstractValue, Array, NodeContext, OpContext, SymbolicShape, Trait, infers, mark
from ..core.broadcasting import broadcast_shape, broadcasts
from ..core.numerics import is_integer, lax, widened

_NUMPY_NAMES = {
    "Abs": "abs",
    "Acos": "arccos",
    "Acosh": "arccosh",
    "Add": "add",
    "AddV2": "add",
    "Angle": "angle",
    "Asin": "arcsin",
    "Asinh": "arcsinh",
    "Atan": "arctan",
    "Atan2": "arctan2",
    "Atanh": "arctanh",
    "BitwiseAnd": "bitwise_and",
    "BitwiseOr": "bitwise_or",
    "BitwiseXor": "bitwise_xor",
    "Ceil": "ceil",
    "ComplexAbs": "abs",
    "Conj": "conj",
    "Cos": "cos",
    "Cosh": "cosh",
    "Exp": "exp",
    "Expm1": "expm1",
    "Floor": "floor",
    "Greater": "greater",
    "GreaterEqual": "greater_equal",
    "Imag": "imag",
    "Invert": "invert",
    "IsFinite": "isfinite",
    "IsInf": "isinf",
    "IsNan": "isnan",
    "Less": "less",
    "LessEqual": "less_equal",
    "Log": "log",
    "Log1p": "log1p",
    "LogicalAnd": "logical_and",
    "LogicalNot": "logical_not",
    "LogicalOr": "logical_or",
    "Maximum": "maximum",
    "Minimum": "minimum",
    "Mul": "multiply",
    "Neg": "negative",
    "NextAfter": "nextafter",
    "Real": "real",
    "Sign": "sign",
    "Sin": "sin",
    "Sinh": "sinh",
    "Sqrt": "sqrt",
    "Square": "square",
    "Sub": "subtract",
    "Tan": "tan",
    "Tanh": "tanh",
}


mark(Trait.EXACT, "Abs", "Neg", "Sign", "Ceil", "Floor", "Maximum", "Minimum")
mark(Trait.EXACT, "Real", "Imag", "Conj", "NextAfter")


@broadcasts(*_NUMPY_NAMES)
def as_in_numpy(op: OpContext, *operands: Array) -> Array:
    return op.function(_NUMPY_NAMES[op.node.op])(*operands)


@broadcasts("Round", "Rint", traits=Trait.EXACT)
def round_to_even(op: OpContext, x: Array) -> Array:
    return x if is_integer(x) else op.xp.rint(x)


@broadcasts("Reciprocal", "Inv")
def reciprocal(op: OpContext, x: Array) -> Array:
    return divide(op, np.ones((), x.dtype), x)


@broadcasts("Rsqrt")
@widened
def rsqrt(op: OpContext, x: Array) -> Array:
    return lax().rsqrt(x) if op.compiled else 1 / np.sqrt(x)


@broadcasts("SquaredDifference")
def squared_difference(op: OpContext, x: Array, y: Array) -> Array:
    difference = x - y
    return difference * (op.xp.conj(difference) if x.dtype.kind == "c" else difference)


@broadcasts("Pow")
def power(op: OpContext, x: Array, y: Array) -> Array:
    if is_integer(y):
        op.require(y >= 0, "an integer cannot be raised to a negative power")
    return op.xp.power(x, y)


def _require_divisor(op: OpContext, x: Array, y: Array) -> None:
    if is_integer(y) and x.size:
        op.require(y != 0, "integer division by zero")


@broadcasts("Div", "RealDiv")
def divide(op: OpContext, x: Array, y: Array) -> Array:
    """Integers round towards zero, as in C."""
    if not is_integer(x):
        return op.xp.divide(x, y)
    return op.xp.floor_divide(x - truncate_mod(op, x, y), y)


@broadcasts("TruncateDiv")
def truncate_div(op: OpContext, x: Array, y: Array) -> Array:
    return divide(op, x, y) if is_integer(x) else op.xp.trunc(x / y)


@broadcasts("FloorDiv")
def floor_div(op: OpContext, x: Array, y: Array) -> Array:
    """Floats take the floor of the rounded quotient: 1 // 0.1 is 10, where NumPy says 9."""
    _require_divisor(op, x, y)
    return op.xp.floor_divide(x, y) if is_integer(x) else op.xp.floor(x / y)


@broadcasts("Mod", "TruncateMod")
def truncate_mod(op: OpContext, x: Array, y: Array) -> Array:
    _require_divisor(op, x, y)
    return op.xp.fmod(x, y)


@broadcasts("FloorMod")
def floor_mod(op: OpContext, x: Array, y: Array) -> Array:
    _require_divisor(op, x, y)
    return op.xp.mod(x, y)


def zero_where(op: OpContext, condition: Array, x: Array) -> Array:
    return op.xp.where(condition, np.zeros((), x.dtype), x)


@broadcasts("DivNoNan")
def div_no_nan(op: OpContext, x: Array, y: Array) -> Array:
    return zero_where(op, y == 0, x / y)


@broadcasts("MulNoNan")
def mul_no_nan(op: OpContext, x: Array, y: Array) -> Array:
    return zero_where(op, y == 0, x * y)


@broadcasts("Xdivy")
def xdivy(op: OpContext, x: Array, y: Array) -> Array:
    return zero_where(op, x == 0, x / y)


@broadcasts("Xlogy")
def xlogy(op: OpContext, x: Array, y: Array) -> Array:
    return zero_where(op, x == 0, x * op.xp.log(y))


@broadcasts("Xlog1py")
def xlog1py(op: OpContext, x: Array, y: Array) -> Array:
    return zero_where(op, x == 0, x * op.xp.log1p(y))


@broadcasts("Equal", "NotEqual")
def equal(op: OpContext, x: Array, y: Array) -> Array:
    negated = op.node.op == "NotEqual"
    if not op.attr("incompatible_shape_error") and _clash(x.shape, y.shape):
        return np.asarray(negated)
    return op.xp.not_equal(x, y) if negated else op.xp.equal(x, y)


@infers("Equal", "NotEqual")
def equal_shape(op: NodeContext, x: AbstractValue, y: AbstractValue) -> SymbolicShape:
    if op.attr("incompatible_shape_error") or () in (x.shape, y.shape):
        return broadcast_shape(op, x, y)
    first, second = static_shape(x.shape), static_shape(y.shape)
    if first is None or second is None:
        return None
    return () if _clash(first, second) else broadcast_shape(op, x, y)


def _clash(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    return any(a != b and 1 not in (a, b) for a, b in zip(first[::-1], second[::-1], strict=False))


@broadcasts("ApproximateEqual")
def approximate_equal(op: OpContext, x: Array, y: Array) -> Array:
    return op.xp.less(op.xp.abs(x - y), op.attr("tolerance"))


@broadcasts("LeftShift", "RightShift")
def shift(op: OpContext, x: Array, y: Array) -> Array:
    """TensorFlow clamps the distance to the type's width."""
    distance = op.xp.clip(y, 0, 8 * x.dtype.itemsize - 1)
    return x << distance if op.node.op == "LeftShift" else x >> distance


@broadcasts("PopulationCount")
def population_count(op: OpContext, x: Array) -> Array:
    return op.xp.bitwise_count(x.astype(f"uint{8 * x.dtype.itemsize}"))


@broadcasts("Complex", traits=Trait.EXACT)
def make_complex(op: OpContext, real: Array, imag: Array) -> Array:
    real, imag = op.xp.broadcast_arrays(real, imag)
    if op.compiled:
        return lax().complex(real, imag)
    # `real + 1j * imag` would turn an infinite imaginary part into a NaN real part.
    return np.stack([real, imag], -1).view(op.output_dtype().numpy)[..., 0]
