from support.op_cases import array, bools, case, const, floats, ints

X = floats(2, 3, 4)

CASES = [
    case("Gather", X, [1, 0, 1]),
    *(case("GatherV2", X, [[1], [0]], axis) for axis in (0, 1, -1)),
    case("GatherV2", floats(3, dtype="f16"), array(2, "i64"), array(0, "i64")),
    case("GatherV2", const(floats(3)), [2, 2], 0),
    case("GatherV2", bools(3), const([2, 0]), 0),
    case("GatherV2", X, ints(0), 1),
    case("GatherV2", floats(0, 2), ints(0), 0),
    case("GatherV2", floats(3, 0), [1], 0),
    *(case("GatherV2", X, ints(2, 5, low=0, high=3), axis, batch_dims=1) for axis in (1, 2)),
    case("GatherV2", X, ints(2, 3, low=0, high=3), 2, batch_dims=2),
    case("GatherV2", X, ints(2, 3, 2, low=0, high=3), -1, batch_dims=-1),
    *(case("GatherV2", X, [0, index], 1, fails=True) for index in (3, -1)),
    case("GatherV2", X, array([2**32], "i64"), 0, fails=True),
    case("GatherV2", floats(0, 2), [0], 0, fails=True),
    case("GatherV2", X, [[0], [3]], 1, batch_dims=1, fails=True),
    case("GatherV2", X, [[0]], 1, batch_dims=1, fails=True),
    case("GatherV2", X, [0], 3, fails=True),
    case("GatherNd", X, [[1, 2], [0, 0]]),
    case("GatherNd", X, array([1, 2, 3], "i64")),
    case("GatherNd", X, ints(2, 0)),
    case("GatherNd", X, ints(0, 2)),
    case("GatherNd", X, [[0, 3]], fails=True),
    case("GatherNd", X, [[0, 0, 0, 0]], fails=True),
    case("UnravelIndex", [0, 7, 23], [2, 3, 4]),
    case("UnravelIndex", array(5, "i64"), array([2, 3], "i64")),
    case("UnravelIndex", [6], [2, 3], fails=True),
]
