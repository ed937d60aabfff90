from support.op_cases import case, floats


def with_gradients(op, x, kernel, result, dtype="f32", **attrs):
    """A convolution from shape `x` to shape `result`, and both its gradients."""
    attrs = {"strides": [1] * len(x), "padding": "SAME"} | attrs
    x, kernel, result = (floats(*s, dtype=dtype, low=-1, high=1) for s in (x, kernel, result))
    version = "V2" if op == "Conv3D" else ""
    return [
        case(op, x, kernel, **attrs),
        case(f"{op}BackpropInput{version}", x.shape, kernel, result, **attrs),
        case(f"{op}BackpropFilter{version}", x, kernel.shape, result, **attrs),
    ]


DEPTHWISE = "DepthwiseConv2dNative"
PLAIN = {"strides": [1, 1, 1, 1], "padding": "VALID"}
STRIDED = {"strides": [1, 2, 3, 1]}
DILATED = {"dilations": [1, 2, 3, 1], "through_xla": True}
EXPLICIT = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 2, 3, 0, 0, 0]}
CHANNELS_FIRST = {"data_format": "NCHW", "strides": [1, 1, 2, 1], "through_xla": True}

CASES = [
    *with_gradients("Conv2D", (2, 5, 4, 2), (3, 2, 2, 3), (2, 5, 4, 3)),
    *with_gradients("Conv2D", (1, 6, 7, 2), (3, 2, 2, 3), (1, 3, 3, 3), **STRIDED),
    *with_gradients("Conv2D", (1, 6, 8, 1), (1, 1, 1, 2), (1, 3, 3, 2), **STRIDED),
    *with_gradients("Conv2D", (1, 6, 7, 2), (3, 2, 2, 1), (1, 2, 2, 1), **PLAIN | STRIDED),
    *with_gradients("Conv2D", (1, 4, 4, 2), (2, 2, 2, 2), (1, 3, 2, 2), **EXPLICIT, **STRIDED),
    *with_gradients("Conv2D", (1, 6, 7, 2), (3, 2, 2, 2), (1, 3, 3, 2), **DILATED, **STRIDED),
    *with_gradients("Conv2D", (2, 3, 5, 4), (2, 3, 3, 2), (2, 2, 3, 4), **CHANNELS_FIRST),
    *with_gradients("Conv2D", (2, 4, 3, 4), (2, 2, 2, 6), (2, 4, 3, 6), through_xla=True),
    *with_gradients("Conv2D", (1, 3, 3, 2), (2, 2, 2, 2), (1, 3, 3, 2), dtype="f16"),
    *with_gradients("Conv2D", (0, 3, 3, 2), (2, 2, 2, 2), (0, 3, 3, 2)),
    *with_gradients(DEPTHWISE, (2, 5, 4, 3), (3, 2, 3, 1), (2, 5, 4, 3)),
    *with_gradients(DEPTHWISE, (1, 5, 6, 2), (3, 3, 2, 3), (1, 3, 3, 6), strides=[1, 2, 2, 1]),
    *with_gradients(DEPTHWISE, (1, 4, 4, 2), (2, 2, 2, 1), (1, 6, 6, 2), **EXPLICIT),
    *with_gradients(DEPTHWISE, (1, 6, 7, 2), (3, 2, 2, 2), (1, 6, 7, 4), **DILATED),
    *with_gradients(
        DEPTHWISE, (1, 2, 4, 3), (2, 2, 2, 1), (1, 2, 4, 3), data_format="NCHW", through_xla=True
    ),
    *with_gradients(
        "Conv3D", (1, 3, 4, 5, 2), (2, 3, 2, 2, 2), (1, 3, 2, 3, 2), strides=[1, 1, 2, 2, 1]
    ),
    *with_gradients(
        "Conv3D",
        (1, 2, 3, 3, 3),
        (2, 2, 1, 2, 1),
        (1, 1, 3, 3, 3),
        data_format="NCDHW",
        through_xla=True,
    ),
    case("Conv2D", floats(1, 4, 4, 2, dtype="bf16"), floats(2, 2, 2, 1, dtype="bf16"), **PLAIN),
    case("Conv2D", floats(1, 4, 4, 2, dtype="f64"), floats(2, 2, 2, 1, dtype="f64"), **PLAIN),
    case("Conv2D", floats(1, 2, 4, 1), floats(3, 3, 1, 1), **PLAIN),
    case("Conv2DBackpropInput", [4, 5], floats(2, 2, 3, 2), floats(2, 3, 4, 2), **PLAIN),
    case("Conv2D", floats(1, 1, 4, 1), floats(3, 3, 1, 1), **PLAIN, fails=True),
    case("Conv2D", floats(1, 4, 4, 3), floats(2, 2, 2, 1), **PLAIN, fails=True),
    case("Conv2D", floats(4, 4, 2), floats(2, 2, 2, 1), **PLAIN, fails=True),
    case(
        "Conv2D",
        floats(2, 4, 4, 1),
        floats(2, 2, 1, 1),
        strides=[2, 1, 1, 1],
        padding="SAME",
        fails=True,
    ),
    case(
        "Conv2DBackpropInput",
        [1, 4, 4, 1],
        floats(2, 2, 1, 1),
        floats(1, 4, 4, 1),
        **PLAIN,
        fails=True,
    ),
]
