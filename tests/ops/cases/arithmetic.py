from math import inf, nan

from support.op_cases import array, bools, case, const, floats, ints

EDGES = array([0.0, -0.0, 0.5, -0.5, 1, -1, 1.5, -2.5, 0.3, 7, -30, inf, -inf, nan])
COLUMN = array([0, -1.5, 1, 7, inf, nan])[:, None]
ROW = array([0, 0.1, -2, 3, -inf, nan])
SIGNED = array([[-7], [7], [0], [-128]], "i32")
DIVISORS = array([2, -2, 7, 1], "i32")

UNARY = """Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Exp Expm1 Floor Inv IsFinite IsInf
IsNan Log Log1p Neg Reciprocal Rint Round Rsqrt Sign Sin Sinh Sqrt Square Tan Tanh"""
BINARY = """Add AddV2 Atan2 Div DivNoNan Equal FloorDiv FloorMod Greater GreaterEqual Less LessEqual
Maximum Minimum Mod Mul MulNoNan NextAfter NotEqual Pow RealDiv SquaredDifference Sub TruncateDiv
TruncateMod Xdivy Xlog1py Xlogy"""
DIVISIONS = ["Div", "FloorDiv", "FloorMod", "Mod", "TruncateDiv", "TruncateMod"]
BITWISE = ["BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift"]

CASES = [
    *(case(op, EDGES) for op in UNARY.split()),
    *(case(op, COLUMN, ROW) for op in BINARY.split()),
    *(
        case(op, floats(5, dtype=dtype, low=0.1))
        for op in ["Exp", "Log", "Rsqrt", "Reciprocal", "Round", "Tanh"]
        for dtype in ["f16", "bf16", "f64"]
    ),
    *(
        case(op, floats(2, 3, dtype=dtype), const(array(1.5, dtype)))
        for op in ["AddV2", "Mul", "RealDiv", "Maximum", "Less", "DivNoNan", "SquaredDifference"]
        for dtype in ["f16", "bf16"]
    ),
    *(case(op, ints(6, dtype="i64")) for op in ["Abs", "Neg", "Sign", "Square", "Round", "Invert"]),
    *(case(op, SIGNED, DIVISORS) for op in DIVISIONS),
    *(case(op, array([2**40 + 1, -(2**62) - 1], "i64"), array(-3, "i64")) for op in DIVISIONS),
    *(case(op, SIGNED, [1, 0, 2, 3], fails=True) for op in DIVISIONS),
    case("FloorDiv", ints(4, dtype="u8", low=0, high=255), array(7, "u8")),
    *(case(op, ints(3, 1), [0, 3, 31, 40, -1]) for op in BITWISE),
    case("RightShift", ints(4, dtype="u8", low=0, high=255), array([0, 1, 7, 9], "u8")),
    case("PopulationCount", ints(5)),
    case("PopulationCount", ints(5, dtype="i8")),
    case("Pow", ints(4), [0, 1, 2, 5]),
    case("FloorMod", ints(0), 0),
    case("Pow", ints(2), [1, -1], fails=True),
    case("Pow", floats(4), const(2.0)),
    case("AddV2", array(2**31 - 1, "i32"), 1),
    case("Sub", const(floats(3)), floats(2, 1)),
    case("Mul", floats(0, 3), floats(1, 3)),
    case("Mul", floats(2, 3), floats(2), fails=True),
    case("Tanh", floats(2, 0)),
    case("Add", array("ab", "string"), array("c", "string")),
    case("Equal", array(["a", "b"], "string"), array("b", "string")),
    case("Equal", ints(2), ints(3), incompatible_shape_error=False),
    case("NotEqual", ints(2), ints(3), incompatible_shape_error=False),
    case("Equal", ints(2, 1), ints(3), incompatible_shape_error=False),
    case("Equal", ints(2), ints(3), fails=True),
    case("ApproximateEqual", [1.0, 2.0], [1.05, 2.5], tolerance=0.1),
    case("LogicalNot", bools(4)),
    *(case(op, bools(4, 1), bools(3)) for op in ["LogicalAnd", "LogicalOr"]),
    case("Complex", floats(2, 1), array([1, inf])),
    *(
        case(op, floats(3, dtype="c64"))
        for op in ["Angle", "ComplexAbs", "Conj", "Imag", "Real", "Sign", "Exp", "Sqrt", "Rsqrt"]
    ),
    *(
        case(op, floats(3, dtype="c64"), floats(2, 1, dtype="c64"))
        for op in ["Mul", "RealDiv", "SquaredDifference"]
    ),
]
