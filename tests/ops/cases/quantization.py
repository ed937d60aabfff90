from jitscope.graph import Constant, DType
from support.op_cases import array, case, const, floats, ints, numbers

MODES = ["MIN_COMBINED", "MIN_FIRST", "SCALED"]
UNSIGNED = Constant.of(ints(2, 3, low=0, high=256), DType.QUINT8)
SIGNED = Constant.of(ints(2, 3, low=-128, high=128), DType.QINT8)
VALUES = floats(2, 8)
LOWS, HIGHS = array([-1.0, 0.2]), array([1.7, 1.3])
ROUND_TRIP = "QuantizeAndDequantize"


def levels(*prefixes, bits=8):
    ends = {"min": -(2 ** (bits - 1)), "max": 2 ** (bits - 1) - 1}
    return {f"{p}quantization_{end}_val": level for p in prefixes for end, level in ends.items()}


def small(*shape):
    return Constant.of(ints(*shape), DType.QINT8)


def wide(values):
    return Constant.of(values, DType.QINT32)


BY_ROW = array([0.013, 0.21]), array([3, -7], "i32")
SCALES = 0.53, 1, 0.29, -2, 0.41, 3
BINARY = levels("lhs_", "rhs_") | levels("output_", bits=32)

CASES = [
    *(case("Dequantize", x, -1.3, 2.2, mode=mode) for x in [UNSIGNED, SIGNED] for mode in MODES),
    case("Dequantize", UNSIGNED, const(-1.5), const(1.5), mode="MIN_FIRST"),
    case("Dequantize", UNSIGNED, 0.7, 0.7, mode="MIN_FIRST"),
    case("Dequantize", SIGNED, LOWS * 3, HIGHS, mode="SCALED", axis=0, narrow_range=True),
    case("Dequantize", UNSIGNED, -1.0, 1.0, dtype=DType.BFLOAT16),
    case("Dequantize", Constant.of([-(2**30), 5, 2**29], DType.QINT32), -4.0, 4.0, mode="SCALED"),
    *(
        case("QuantizeV2", VALUES, -1.3, 1.6, T=dtype, mode=mode)
        for dtype in [DType.QUINT8, DType.QINT8]
        for mode in MODES
    ),
    case(
        "QuantizeV2", VALUES, LOWS, HIGHS, T=DType.QINT8, mode="SCALED", axis=0, narrow_range=True
    ),
    case("QuantizeV2", array([0.5, 1.5, -2.5]), -128.0, 127.0, T=DType.QINT8, mode="SCALED"),
    case(
        "QuantizeV2",
        array([0.5, 1.5, -2.5]),
        -128.0,
        127.0,
        T=DType.QINT8,
        mode="SCALED",
        round_mode="HALF_TO_EVEN",
    ),
    case("QuantizeV2", VALUES, 0.0, 0.0, T=DType.QUINT8, ensure_minimum_range=0.5),
    case("QuantizeV2", VALUES, 1.0, -1.0, T=DType.QUINT8, fails=True),
    case("FakeQuantWithMinMaxArgs", VALUES, min=-1.1, max=1.4, num_bits=4),
    case("FakeQuantWithMinMaxVars", VALUES, 0.3, 1.4, narrow_range=True),
    case("FakeQuantWithMinMaxVars", VALUES, 0.0, 0.0),
    case("FakeQuantWithMinMaxVarsPerChannel", VALUES.T, LOWS, HIGHS, num_bits=3),
    *(
        case(f"{ROUND_TRIP}{version}", VALUES, -1.2, 1.0, **attrs)
        for version in ["V2", "V4"]
        for attrs in [
            {"num_bits": 4},
            {"range_given": True, "narrow_range": True, "round_mode": "HALF_UP"},
        ]
    ),
    case(f"{ROUND_TRIP}V2", VALUES, LOWS, HIGHS, axis=0, signed_input=False),
    case(f"{ROUND_TRIP}V3", VALUES, LOWS, HIGHS, 5, axis=0),
    case("FakeQuantWithMinMaxArgsGradient", floats(2, 8, seed=1), VALUES, min=-1.1, max=1.4),
    case("FakeQuantWithMinMaxVarsGradient", floats(2, 8, seed=1), VALUES, -0.3, 1.4, num_bits=3),
    case("FakeQuantWithMinMaxVarsPerChannelGradient", floats(8, 2), VALUES.T, LOWS, HIGHS),
    case("UniformQuantize", VALUES, 0.013, 3, Tout=DType.QINT8, **levels("")),
    case("UniformQuantize", VALUES, *BY_ROW, Tout=DType.QINT8, quantization_axis=0, **levels("")),
    case("UniformDequantize", SIGNED, *BY_ROW, Tout=DType.FLOAT, quantization_axis=0, **levels("")),
    case(
        "UniformRequantize",
        SIGNED,
        0.31,
        2,
        0.77,
        -5,
        Tout=DType.QINT8,
        **levels("input_", "output_"),
    ),
    case("UniformQuantizedClipByValue", *map(wide, (ints(2, 3), -2, 4)), 0.5, 1, **levels("")),
    case("UniformQuantizedAdd", wide(ints(2, 3)), wide(ints(3)), *SCALES, **BINARY),
    case("UniformQuantizedDot", SIGNED, small(3, 2), *SCALES, Tout=DType.QINT32, **BINARY),
    case(
        "UniformQuantizedConvolution",
        small(1, 2, 4, 4),
        small(3, 2, 2, 2),
        *SCALES,
        Tout=DType.QINT32,
        padding="SAME",
        **BINARY,
    ),
    case(
        "UniformQuantizedConvolution",
        small(1, 4, 4, 2),
        small(2, 2, 2, 3),
        *SCALES,
        Tout=DType.QINT32,
        padding="EXPLICIT",
        explicit_padding=[1, 0, 0, 1],
        window_strides=[2, 1],
        dimension_numbers=numbers(0, 3, [1, 2], 2, 3, [0, 1], 0, 3, [1, 2]),
        **BINARY,
    ),
]
