from math import inf, nan

from jitscope.graph import DType
from support.op_cases import array, bools, case, floats, ints

NUMERIC = ["Sum", "Prod", "Mean", "Max", "Min", "EuclideanNorm"]
SCANS = ["Cumsum", "Cumprod", "CumulativeLogsumexp"]
WITH_NAN = array([[1, nan, 3], [nan, 2, -inf], [0, 5, 5], [nan, nan, nan]])

CASES = [
    *(case(op, floats(2, 3, 4), [0, -1]) for op in NUMERIC),
    *(case(op, floats(2, 0), array(1, "i64"), keep_dims=True) for op in NUMERIC),
    *(case(op, ints(3, 4), 1) for op in NUMERIC),
    *(case(op, ints(0, 2, dtype="i64"), 0) for op in NUMERIC),
    *(case(op, floats(3, 4, dtype=dtype), -1) for op in NUMERIC for dtype in ["f16", "bf16"]),
    *(case(op, WITH_NAN, 1) for op in ["Sum", "Max", "Min", "ArgMax", "ArgMin"]),
    case("Sum", floats(2, 3), array([], "i32")),
    case("Sum", floats(), array([], "i32")),
    case("Sum", ints(40, dtype="i8", low=100, high=127), 0),
    case("Mean", ints(40, dtype="u8", low=100, high=255), 0),
    case("Mean", array([[2**31 - 1, 2**31 - 2, 7], [-(2**31), -(2**31), 5], [-4, 1, 1]], "i32"), 1),
    case("EuclideanNorm", array([[46340, 0], [46339, 304], [0, 0], [1, 1]], "i32"), 1),
    case("Mean", floats(2, 3, dtype="c64"), 0),
    case("EuclideanNorm", floats(2, 3, dtype="c64"), 0),
    case("Sum", floats(2, 3), 2, fails=True),
    case("Sum", floats(2, 3), [1, -1], fails=True),
    *(case(op, bools(4, 2), -1, keep_dims=True) for op in ["All", "Any"]),
    *(case(op, bools(0, 2), [0, 1]) for op in ["All", "Any"]),
    case("ArgMax", floats(2, 3, 4), -2),
    case("ArgMax", ints(3, 9, low=0, high=3), 1, output_type=DType.INT32),
    case("ArgMax", bools(3, 4), 0),
    case("ArgMin", floats(5, dtype="bf16"), array(0, "i64")),
    case("ArgMin", floats(0, 3), 1),
    case("ArgMax", floats(0, 3), 0, fails=True),
    *(
        case(op, floats(2, 4), -1, exclusive=exclusive, reverse=reverse)
        for op in SCANS
        for exclusive, reverse in [(False, False), (True, True)]
    ),
    case("Cumsum", ints(3, 2, dtype="i64"), 0, exclusive=True),
    case("Cumsum", ints(4), 0, reverse=True),
    case("Cumsum", floats(4, dtype="f16"), 0),
    case("Cumprod", floats(2, 0), 1, exclusive=True),
    case("Cumsum", floats(3), 1, fails=True),
]
