from support.op_cases import array, case, floats, ints

X = floats(2, 3, 4)

CASES = [
    case("Reverse", X, [True, False, True]),
    case("ReverseV2", X, [-1, 0]),
    case("ReverseV2", floats(0, 2, dtype="f16"), array([0], "i64")),
    case("ReverseV2", X, array([], "i32")),
    case("ReverseV2", X, [2, -1], fails=True),
    case("ReverseSequence", X, [2, 3], seq_dim=1),
    case("ReverseSequence", X, array([0, 1, 2, 2], "i64"), seq_dim=0, batch_dim=2),
    case("ReverseSequence", floats(2, 0), [0, 0], seq_dim=1),
    case("ReverseSequence", X, [4, 1], seq_dim=1, fails=True),
    case("ReverseSequence", X, [1], seq_dim=1, fails=True),
    case("Roll", X, 1, -1),
    case("Roll", X, array([-7, 2, 1], "i64"), [2, 1, 2]),
    case("Roll", ints(0), 3, 0),
    case("Roll", X, 1, 3, fails=True),
    case("InvertPermutation", [3, 0, 2, 1]),
    case("InvertPermutation", array([], "i64")),
    case("InvertPermutation", [0, 0], fails=True),
    case("InvertPermutation", [0, 2], fails=True),
]
