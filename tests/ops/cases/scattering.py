from support.op_cases import array, case, floats, ints

X = floats(3, 4)
COMBINING = ("TensorScatterAdd", "TensorScatterSub", "TensorScatterMin", "TensorScatterMax")


def i32(values):
    return array(values, "i32")


CASES = [
    *(case(op, X, [[2], [0], [2]], floats(3, 4, low=-1)) for op in COMBINING),
    case("ScatterNdNonAliasingAdd", ints(3), [[1], [1]], [5, 6]),
    case("TensorScatterUpdate", X, array([[[0, 1]], [[2, 3]]], "i64"), floats(2, 1)),
    case("TensorScatterUpdate", X, ints(0, 1), floats(0, 4)),
    case("TensorScatterUpdate", X, [[3, 0]], [1.0], fails=True),
    case("TensorScatterUpdate", X, [[-1, 0]], [1.0], fails=True),
    case("TensorScatterUpdate", X, [[1]], floats(1, 3), fails=True),
    case("ScatterNd", [[1], [3], [1]], floats(3, 2, dtype="f16"), [4, 2]),
    case("ScatterNd", [[0, 1], [1, 0]], [True, True], [2, 2]),
    case("ScatterNd", [2, 0], [1.0, 2.0], [3], fails=True),
    case("ScatterNd", [[4]], [1.0], [4], fails=True),
    case("SparseToDense", [[0, 1], [2, 0]], [3, 2], [5.0, 6.0], -1.0),
    case("SparseToDense", [3, 1], [4], 1, 0, validate_indices=False),
    case("SparseToDense", [3, 1], [4], 1, 0, fails=True),
    case("DynamicStitch", [i32([0, 2]), i32(1), i32([[2]])], [X[:2], X[2], floats(1, 1, 4)]),
    case("DynamicStitch", [ints(0)], [floats(0, 2)]),
    case("DynamicStitch", [i32([0, 1])], [X], fails=True),
    case("DynamicStitch", [i32([-1])], [floats(1)], fails=True),
    case("ParallelDynamicStitch", [i32([1]), i32([0])], [ints(1), ints(1, low=10, high=20)]),
    case("DynamicPartition", X, [2, 0, 2], num_partitions=3, sized_by_data=True),
    case("DynamicPartition", X, 1, num_partitions=2, sized_by_data=True),
    case("DynamicPartition", X, [2, 0, 0], num_partitions=2, fails=True),
]
