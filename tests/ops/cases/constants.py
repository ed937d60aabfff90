from jitscope.graph import Constant, DType, ShapeAttr
from jitscope.ops.array.constants import IDENTITY_OPS
from support.op_cases import array, case, floats, ints

PLAIN = [op for op in IDENTITY_OPS if op not in ("RefIdentity", "XlaSharding")]

CASES = [
    case("Const", value=Constant.of([[1, 2], [3, 4]]), dtype=DType.INT32),
    case("HostConst", value=Constant.of(1.5), dtype=DType.FLOAT),
    *(case(op, floats(2, 3)) for op in PLAIN),
    case("Identity", ints(0, 2, dtype="i64")),
    case("IdentityN", [floats(2), ints(1, 3)]),
    case("XlaSharding", floats(2), through_xla=True),
    case("XlaOptimizationBarrier", [floats(2), ints(1)], through_xla=True),
    case("PlaceholderWithDefault", floats(2), shape=ShapeAttr((2,))),
    case("Print", floats(2), [ints(1)], first_n=0),
    case("CheckNumerics", floats(3, dtype="f16"), message="loss {0}"),
    case("CheckNumerics", array([1, float("nan")], "f32"), message="loss {0}", fails=True),
    case("CheckNumericsV2", array([float("inf")], "f32"), message="", fails=True),
    case("CheckNumericsV2", floats(0), message=""),
    case("EnsureShape", floats(2, 3), shape=ShapeAttr((None, 3))),
    case("EnsureShape", floats(2, 3), shape=ShapeAttr((None, 4)), fails=True),
]
