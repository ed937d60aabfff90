from jitscope.graph import DType, ShapeAttr
from support.op_cases import case

CASES = [
    case("FakeParam", dtype=DType.FLOAT, shape=ShapeAttr((2, 3)), through_xla=True),
    case("FakeParam", dtype=DType.INT32, shape=ShapeAttr(()), through_xla=True),
]
