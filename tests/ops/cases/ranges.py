from jitscope.graph import DType
from support.op_cases import array, bools, case, floats, ints


def range_of(dtype, *operands, **options):
    return case("Range", *(array(value, dtype) for value in operands), **options)


CASES = [
    case("Fill", [2, 3], 1.5),
    case("Fill", array([0, 2], "i64"), array(2, "f16")),
    case("Fill", array([], "i32"), True),
    case("Fill", [2, -1], 0, fails=True),
    case("Empty", [2, 2], dtype=DType.FLOAT, init=True),
    *(
        case(op, x)
        for op in ("ZerosLike", "OnesLike")
        for x in (floats(2, dtype="bf16"), ints(0, 3, dtype="i64"), bools())
    ),
    *(range_of("i32", *operands) for operands in [(0, 5, 1), (7, -3, -4), (2, 2, 1), (0, 1, 9)]),
    range_of("i32", -(2**31), 2**31 - 1, 2**30),
    range_of("i64", 2**60, 2**60 + 5, 2),
    *(range_of("f32", *operands) for operands in [(0, 1, 0.1), (1, 1.3, 0.1), (0.3, -0.9, -0.3)]),
    range_of("f32", 0.1, 0.4, 0.1),
    range_of("f64", 1, 1.3, 0.1),
    range_of("i32", 0, 5, 0, fails=True),
    range_of("i32", 5, 0, 1, fails=True),
    case("LinSpace", 1.0, -2.0, 7),
    case("LinSpace", array(3, "f64"), array(4, "f64"), array(1, "i64")),
    case("LinSpace", 0.0, 1.0, 0, fails=True),
    *(case("OneHot", [[0, 2], [-1, 3]], 3, 5.0, -1.0, axis=axis) for axis in (-1, 0, 1)),
    case("OneHot", array([255, 1], "u8"), 260, True, False),
    case("OneHot", array(1, "i64"), 2, array(1, "f16"), array(0, "f16")),
    case("OneHot", ints(2), 0, 1, 0),
    case("OneHot", ints(2), -1, 1, 0, fails=True),
]
