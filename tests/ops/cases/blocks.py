import functools

from support.op_cases import array, case, floats, ints

IMAGE = floats(2, 4, 6, 4)

# TensorFlow imports these two ops only with a block shape that is a constant.
nd = functools.partial(case, through_xla=True)

CASES = [
    nd("SpaceToBatchND", IMAGE, [2, 3], [[0, 2], [1, 2]]),
    nd("SpaceToBatchND", ints(1, 5, 2, 2), array([3], "i64"), array([[1, 0]], "i64")),
    nd("SpaceToBatchND", floats(0, 4, dtype="f16"), [2], [[0, 0]]),
    nd("SpaceToBatchND", IMAGE, [3], [[0, 0]], fails=True),
    nd("SpaceToBatchND", IMAGE, [0], [[0, 0]], fails=True),
    nd("BatchToSpaceND", floats(12, 2, 2, 1), [2, 3], [[0, 1], [2, 1]]),
    nd("BatchToSpaceND", floats(2, 1), [2], [[1, 1]]),
    nd("BatchToSpaceND", floats(3, 2), [2], [[0, 0]], fails=True),
    nd("BatchToSpaceND", floats(2, 1), [2], [[2, 1]], fails=True),
    case("SpaceToBatch", IMAGE, [[1, 1], [0, 0]], block_size=2),
    case("BatchToSpace", floats(4, 2, 2, 1), [[0, 1], [1, 0]], block_size=2),
    case("SpaceToDepth", IMAGE, block_size=2),
    *(
        case(op, IMAGE, block_size=2, data_format="NCHW", through_xla=True)
        for op in ("SpaceToDepth", "DepthToSpace")
    ),
    case("SpaceToDepth", IMAGE, block_size=3, fails=True),
    case("DepthToSpace", floats(1, 2, 3, 8, dtype="f16"), block_size=2),
    case("DepthToSpace", floats(0, 2, 3, 4), block_size=2),
    case("DepthToSpace", IMAGE, block_size=3, fails=True),
]
