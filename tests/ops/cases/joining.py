from support.op_cases import array, bools, case, floats, ints

X = floats(2, 6)

CASES = [
    *(case("Pack", [X, X, X], axis=axis) for axis in (0, 1, -1)),
    case("Pack", [ints(dtype="i64"), ints(dtype="i64")]),
    case("Pack", [floats(0, dtype="f16")]),
    case("Pack", [floats(2), floats(3)], fails=True),
    case("Pack", [X], axis=3, fails=True),
    case("Unpack", X, num=2),
    case("Unpack", floats(0, 3), num=3, axis=-1),
    case("Unpack", ints(2), num=2),
    case("Unpack", X, num=3, fails=True),
    case("ConcatV2", [X, floats(0, 6), floats(1, 6)], -2),
    case("ConcatV2", [bools(2, 1), bools(2, 2)], array(1, "i64")),
    case("ConcatV2", [floats(2, dtype="bf16"), floats(1, dtype="bf16")], 0),
    case("ConcatV2", [X, floats(3, 5)], 0, fails=True),
    case("ConcatV2", [X, floats(6)], 0, fails=True),
    case("ConcatV2", [X, X], 2, fails=True),
    case("Concat", 1, [X, floats(2, 1)]),
    case("Split", -1, X, num_split=3),
    case("Split", 0, floats(0, 2), num_split=2),
    case("Split", 1, X, num_split=4, fails=True),
    case("SplitV", X, [1, -1, 2], 1, num_split=3),
    case("SplitV", X, array([0, 2], "i64"), -2, num_split=2),
    case("SplitV", X, [1, 2], 1, num_split=2, fails=True),
    case("SplitV", X, [7, -1], 1, num_split=2, fails=True),
    case("SplitV", X, [-1, -1], 1, num_split=2, fails=True),
]
