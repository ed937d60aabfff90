from math import inf, nan

from support.op_cases import array, case, floats

EXTREME = array([[1000, 999, -1000], [-inf, 0, 1], [-inf, -inf, -inf], [nan, 0, 1]])
LOGITS = [floats(2, 3, 4), floats(3, dtype="f16"), floats(3, dtype="bf16"), floats(2, 0), EXTREME]
SPARSE = "SparseSoftmaxCrossEntropyWithLogits"

CASES = [
    *(case(op, logits) for op in ["Softmax", "LogSoftmax"] for logits in LOGITS),
    case("Softmax", floats(), fails=True),
    case("SoftmaxCrossEntropyWithLogits", floats(2, 3), floats(2, 3, low=0, high=1)),
    case("SoftmaxCrossEntropyWithLogits", floats(2, 3), floats(1, 3, low=0, high=1)),
    case("SoftmaxCrossEntropyWithLogits", floats(0, 3), floats(0, 3)),
    case(SPARSE, floats(3, 4), array([0, 3, 1], "i64")),
    case(SPARSE, EXTREME[:2], array([1, 2], "i32")),
    case(SPARSE, floats(2, 4, dtype="f16"), array([1, 2], "i32")),
    case(SPARSE, floats(2, 4), array([1, 4], "i32"), fails=True),
    *(case("L2Loss", x) for x in [floats(2, 3), floats(0), floats(3, dtype="f16")]),
]
