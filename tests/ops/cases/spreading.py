from support.op_cases import array, bools, case, floats, ints

X = floats(2, 3)
MODES = ("REFLECT", "SYMMETRIC")

CASES = [
    case("Tile", X, [2, 3]),
    case("Tile", bools(2), array([0], "i64")),
    case("Tile", floats(0, 2, dtype="f16"), [3, 2]),
    case("Tile", floats(), array([], "i32")),
    case("Tile", X, [2], fails=True),
    case("Tile", X, [1, -1], fails=True),
    case("Pad", X, [[1, 0], [2, 3]]),
    case("Pad", ints(0, 2, dtype="i64"), array([[1, 1], [0, 0]], "i64")),
    case("Pad", X, [[0, 0], [0, 0]]),
    case("Pad", X, [[0, 0], [-1, 2]], fails=True),
    case("Pad", X, [[1, 1]], fails=True),
    case("PadV2", floats(2, dtype="f16"), [[1, 2]], array(-7, "f16")),
    case("PadV2", bools(2), [[0, 2]], True),
    *(case("MirrorPad", X, [[1, 0], [2, 2]], mode=mode) for mode in MODES),
    case("MirrorPad", X, [[2, 2], [0, 3]], mode="SYMMETRIC"),
    case("MirrorPad", X, [[2, 0], [0, 0]], mode="REFLECT", fails=True),
    *(case("MirrorPadGrad", floats(3, 7), [[1, 0], [2, 2]], mode=mode) for mode in MODES),
]
