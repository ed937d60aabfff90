from math import nan

from jitscope.graph import DType, ShapeAttr
from support.op_cases import array, bools, case, const, floats, ints

CASTS = [
    (array([-2.7, -0.5, 0, 0.5, 2.7]), ["i32", "i64", "bool", "f16", "bf16", "f64", "c64", "f32"]),
    (array([-1, 0, 300, 2**40 + 2], "i64"), ["i32", "u8", "i8", "bool", "f32"]),
    (bools(4), ["f32", "i32", "bf16"]),
    (floats(3, dtype="bf16"), ["f32", "f16", "i32"]),
    (floats(3, dtype="c64"), ["f32", "c128"]),
    (floats(0, 2), ["i32"]),
]

CASES = [
    *(case("Cast", x, DstT=DType.parse(target)) for x, targets in CASTS for target in targets),
    case("Cast", array("1", "string"), DstT=DType.FLOAT, fails=True),
    case("Bitcast", floats(2, 3), type=DType.INT32),
    case("Bitcast", floats(), type=DType.UINT8),
    case("Bitcast", ints(3, 2), type=DType.INT64),
    case("Bitcast", ints(3), type=DType.INT64, fails=True),
    case("SelectV2", bools(3), floats(2, 1), const(floats())),
    case("SelectV2", bools(0), ints(1, dtype="i64"), ints(2, 0, dtype="i64")),
    case("SelectV2", bools(2), array(["a", "b"], "string"), array("c", "string")),
    *(
        case("Select", bools(*shape), floats(3, 3), floats(3, 3, seed=1))
        for shape in [(), (3,), (3, 3)]
    ),
    case("Select", bools(2), floats(3, 2), floats(3, 2), fails=True),
    case("ClipByValue", array([-3, 0.5, 3, nan]), -1.0, 1.0),
    case("ClipByValue", ints(4), ints(4, high=0), 3),
    case("ClipByValue", floats(4, dtype="f16"), -1.0, 0.5),
    case("Bucketize", array([[-1, 0, 0.5], [2, 9, nan]]), boundaries=[0.0, 1.0, 2.0]),
    case("Bucketize", ints(4), boundaries=[-0.5, 3.0]),
    case("AddN", [floats(2, 3), floats(2, 3, seed=1), const(floats(2, 3, seed=2))]),
    case("AddN", [ints(dtype="i64")]),
    case("AddN", [floats(2), floats(1)], fails=True),
    case("AccumulateNV2", [floats(2), floats(2, seed=1)], shape=ShapeAttr((2,))),
    case("BiasAdd", floats(2, 3), floats(3)),
    case("BiasAdd", floats(0, 2, 3, dtype="f16"), floats(3, dtype="f16")),
    case("BiasAdd", floats(2, 3, 2, 3), floats(3), data_format="NCHW"),
    case("BiasAdd", floats(2, 3, 4), floats(3), data_format="NCHW"),
    case("BiasAdd", floats(2, 3), floats(1), fails=True),
    case("BiasAddV1", ints(2, 3), ints(3)),
    case("BiasAddGrad", floats(2, 3, 4)),
    case("BiasAddGrad", floats(0, 4)),
    case("BiasAddGrad", floats(2, 3, 2, 2, dtype="f16"), data_format="NCHW"),
]
