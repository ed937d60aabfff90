from math import inf, nan

from support.op_cases import array, case, floats, ints

EDGES = array([0.0, 0.5, -0.5, 1e-6, 6, 7, -30, 100, -100, inf, -inf, nan])
ACTIVATIONS = ["Elu", "LeakyRelu", "Relu", "Relu6", "Selu", "Sigmoid", "Softplus", "Softsign"]
OF_OUTPUTS = ["Inv", "Reciprocal", "Rsqrt", "Sigmoid", "Sqrt", "Tanh"]
GRADIENTS = sorted({f"{op}Grad" for op in ACTIVATIONS + OF_OUTPUTS})

CASES = [
    *(case(op, EDGES) for op in ACTIVATIONS),
    *(case(op, floats(2, 3, dtype=dtype)) for op in ACTIVATIONS for dtype in ["f16", "bf16"]),
    case("Relu", ints(5, dtype="i64")),
    case("Relu6", ints(5)),
    case("Sigmoid", floats(0, 2)),
    case("LeakyRelu", floats(5), alpha=1.5),
    *(case(op, floats(6, seed=1), array([-1.5, -0.2, 0, 0.7, 6, 8])) for op in GRADIENTS),
    *(
        case(f"{op}Grad", floats(3, dtype="c64"), floats(3, dtype="c64", seed=1))
        for op in OF_OUTPUTS
    ),
    case("SigmoidGrad", floats(3, dtype="f16"), floats(3, dtype="f16", seed=1)),
]
