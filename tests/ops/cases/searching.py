from jitscope.graph import DType
from support.op_cases import array, bools, case, floats, ints

NAN = float("nan")
SCORES = array([[0.1, 0.5, 0.5], [0.9, 0.2, 0.3], [NAN, 1, 0], [1, 2, 3]], "f32")
SORTED = array([[1, 2, 2, 5], [0, 0, 3, 9]], "f32")
ROWS = array([[1, 2, 1], [3, 4, 3], [1, 2, 1]], "i32")


def sized(op, *operands, **attrs):
    return case(op, *operands, sized_by_data=True, **attrs)


CASES = [
    case("TopKV2", floats(2, 6), 3),
    case("TopKV2", array([1, 3, 3, 0, 3], "u8"), 4),
    case("TopKV2", floats(5, dtype="bf16"), 2, index_type=DType.INT64),
    case("TopKV2", floats(0, 3), 2),
    case("TopKV2", floats(2, 3), 0),
    case("TopKV2", floats(3), 4, fails=True),
    case("InTopKV2", SCORES, [2, 2, 1, 3], 1),
    case("InTopKV2", SCORES, array([0, 2, 1, -1], "i64"), array(2, "i64")),
    case("InTopK", SCORES, [1, 1, 1, 1], k=2),
    *(case(op, SORTED, [[2.0, 0, 7], [0, 9, 4]]) for op in ("LowerBound", "UpperBound")),
    case("UpperBound", SORTED, floats(2, 0), out_type=DType.INT64),
    case("LowerBound", SORTED, floats(3, 1), fails=True),
    *(sized("Where", x) for x in (bools(3, 4), ints(5, low=0, high=2), bools(0, 2))),
    sized("Unique", [4, 1, 4, 2, 1]),
    sized("Unique", [0.0, NAN, -0.0, NAN], out_idx=DType.INT64),
    sized("Unique", ints(0)),
    case("Unique", ints(2, 2), fails=True),
    sized("UniqueWithCounts", array([7, 7, 3], "i64")),
    sized("UniqueV2", ROWS, [-1]),
    sized("UniqueV2", [2, 2, 1], array([], "i32")),
    sized("UniqueWithCountsV2", ROWS, [0]),
    case("ListDiff", [1, 2, 3, 2, 5], [3, 1, 9]),
    case("ListDiff", array([1], "i64"), array([], "i64"), out_idx=DType.INT64),
]
