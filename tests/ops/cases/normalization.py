from jitscope.graph import DType
from support.op_cases import case, floats

SCALE, OFFSET, MEAN = (floats(3, seed=seed) for seed in range(3))
VARIANCE = floats(3, low=0.5)
VECTORS = (SCALE, OFFSET, MEAN, VARIANCE)
IMAGE, GRADIENT = floats(2, 3, 2, 3), floats(2, 3, 2, 3, seed=1)
# TensorFlow leaves the outputs past `compared` uninitialised.
INFERENCE, TRAINING = {"is_training": False, "compared": 3}, {"is_training": True, "compared": 5}
RESPONSE = {"depth_radius": 1, "bias": 2.0, "alpha": 0.3, "beta": 0.75}

CASES = [
    *(
        case(op, IMAGE, *VECTORS, data_format=layout, epsilon=0.01, **mode)
        for op in ["FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"]
        for mode, layout in [(INFERENCE, "NHWC"), (TRAINING, "NHWC"), (INFERENCE, "NCHW")]
    ),
    case(
        "FusedBatchNormV3",
        IMAGE,
        *VECTORS,
        exponential_avg_factor=0.1,
        data_format="NCHW",
        **TRAINING,
    ),
    case("FusedBatchNormV3", IMAGE, SCALE, OFFSET, floats(0), floats(0), **TRAINING),
    case("FusedBatchNormV3", floats(1, 2, 2, 2, 3), *VECTORS, data_format="NDHWC", **TRAINING),
    case("FusedBatchNormV3", floats(2, 2, 2, 3, dtype="f16"), *VECTORS, **INFERENCE),
    case("FusedBatchNormV3", floats(0, 2, 2, 3), *VECTORS, is_training=False, compared=1),
    case("FusedBatchNormV3", floats(1, 2, 2, 4), *VECTORS, is_training=False, fails=True),
    *(
        case(op, GRADIENT, IMAGE, SCALE, MEAN, VARIANCE, is_training=training, data_format=layout)
        for op in ["FusedBatchNormGrad", "FusedBatchNormGradV2"]
        for training, layout in [(False, "NHWC"), (True, "NHWC"), (True, "NCHW")]
    ),
    case("FusedBatchNormGradV3", GRADIENT, IMAGE, SCALE, MEAN, VARIANCE, 0.0, U=DType.FLOAT),
    *(
        case(
            "BatchNormWithGlobalNormalization",
            *(IMAGE, MEAN, VARIANCE, OFFSET, SCALE),
            variance_epsilon=0.01,
            scale_after_normalization=scaled,
            producer=8,
        )
        for scaled in [False, True]
    ),
    case("LRN", floats(1, 2, 2, 5), **RESPONSE),
    case("LRN", floats(1, 2, 2, 3, dtype="f16")),
    case("LRNGrad", *(floats(1, 2, 2, 5, seed=seed) for seed in range(3)), **RESPONSE),
]
