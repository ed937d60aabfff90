from jitscope.graph import DType
from support.op_cases import array, case, floats, ints

NONE = array([], "i32")

CASES = [
    *(case(op, x) for op in ("Shape", "Size", "Rank") for x in (floats(2, 3), ints(0, 4), 1.0)),
    case("Shape", floats(2, 3), out_type=DType.INT64),
    case("Size", floats(2, 3), out_type=DType.INT64),
    case("ShapeN", [floats(2, 3), floats(0), floats()]),
    case("BroadcastArgs", [2, 1, 3], [4, 1]),
    case("BroadcastArgs", array([1], "i64"), array([5, 0], "i64")),
    case("BroadcastArgs", [2], [3], fails=True),
    case("BroadcastGradientArgs", [2, 1, 3], [4, 1]),
    case("BroadcastGradientArgs", [1, 3, 1], [1, 3, 1]),
    case("BroadcastGradientArgs", [1, 3, 1], [3, 1]),
    case("BroadcastGradientArgs", [1, 1], [1]),
    case("BroadcastGradientArgs", NONE, [2, 1]),
    case("BroadcastGradientArgs", [0, 1], [1, 0]),
    case("BroadcastGradientArgs", [2], [3], fails=True),
    case("ConcatOffset", -1, [array([2, 3], "i32"), array([2, 0], "i32"), array([2, 4], "i32")]),
    case("ConcatOffset", 0, [array([2, 3], "i32"), array([2, 4], "i32")], fails=True),
]
