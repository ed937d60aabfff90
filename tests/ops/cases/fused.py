from jitscope.graph import DType
from support.op_cases import array, case, floats

IMAGES, KERNEL = floats(2, 5, 4, 2), floats(2, 2, 2, 3)
WINDOW = {"strides": [1, 2, 1, 1], "padding": "SAME"}
STATISTICS = [floats(3, low=0.5, high=2, seed=n) for n in range(4)]
LARGEST = IMAGES[:, :4].reshape(2, 2, 2, 2, 2, 2).max((2, 4))
POOL = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1]}


def convolution(args, *steps):
    return case(
        "_FusedConv2D", IMAGES, KERNEL, args, [], num_args=len(args), fused_ops=steps, **WINDOW
    )


CASES = [
    convolution([floats(3)], "BiasAdd", "Relu"),
    convolution([floats(3)], "BiasAdd", "LeakyRelu"),
    convolution(STATISTICS, "FusedBatchNorm", "Elu"),
    case(
        "_FusedMatMul",
        floats(4, 2),
        floats(4, 3),
        [floats(3)],
        transpose_a=True,
        fused_ops=["BiasAdd", "Tanh"],
    ),
    case(
        "_FusedBatchNormEx",
        floats(2, 2, 2, 4),
        *(floats(4, low=0.5, high=2, seed=n) for n in range(4)),
        [floats(2, 2, 2, 4, seed=1)],
        activation_mode="Relu",
        is_training=False,
        through_xla=True,
        compared=1,
    ),
    case("_UnaryOpsComposition", floats(2, 3), op_names=["Tanh", "Exp", "Neg"]),
    case("_EagerConst", floats(2)),
    case("_ArrayToList", [floats(2), floats(3)], out_types=[DType.FLOAT] * 2),
    case("_ListToArray", [floats(2), floats(3)], T=DType.FLOAT, N=2),
    case("DataFormatDimMap", array([0, 1, -1, 2], "i32")),
    case("DataFormatVecPermute", array([5, 6, 7, 8], "i32")),
    case("DataFormatVecPermute", array([[1, 2], [3, 4]], "i32"), dst_format="NCWH"),
    case("DeviceIndex", device_names=["GPU", "CPU"]),
    *(case("ToBool", x) for x in [array(0), array(-2), floats(0), array([0])]),
    case("Conv", IMAGES, KERNEL, **WINDOW),
    case("Conv", floats(2, 1, 5, 4, 2), KERNEL, batch_dims=2, strides=[1] * 4, padding="VALID"),
    case("Conv", floats(1, 3, 3, 3, 2), floats(2, 2, 2, 2, 1), strides=[1] * 5, padding="SAME"),
    case("MaxPoolGradGrad", IMAGES, LARGEST, floats(2, 5, 4, 2, seed=1), padding="VALID", **POOL),
    case(
        "MaxPoolGradGradV2",
        IMAGES,
        LARGEST,
        floats(2, 5, 4, 2, seed=1),
        *POOL.values(),
        padding="VALID",
    ),
    case(
        "MaxPool3DGradGrad",
        IMAGES[:, None],
        LARGEST[:, None],
        floats(2, 1, 5, 4, 2),
        padding="VALID",
        **{name: [1, *sizes] for name, sizes in POOL.items()},
    ),
]
