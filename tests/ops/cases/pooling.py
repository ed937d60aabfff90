from support.op_cases import case, floats, ints


def pools(x, result, size, step, padding, dtype="f32", **attrs):
    """Both pools from shape `x` to shape `result`, and their gradients."""
    attrs |= {"ksize": size, "strides": step, "padding": padding}
    # In 2-D the windows hold ties. In 3-D TensorFlow's two kernels break those differently.
    kind, values = ("Pool3D", floats) if len(x) == 5 else ("Pool", ints)
    x, result = values(*x, dtype=dtype, low=-4, high=0), floats(*result, dtype=dtype)
    return [
        case(f"Max{kind}", x, **attrs),
        case(f"Avg{kind}", x, **attrs),
        case(f"Max{kind}Grad", x, result, result, **attrs),
        case(f"Avg{kind}Grad", x.shape, result, **attrs),
    ]


SQUARE, DENSE = [1, 2, 2, 1], [1, 1, 1, 1]
EXPLICIT = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 0, 1, 1, 0, 0]}
FIRST = {"data_format": "NCHW", "through_xla": True}

CASES = [
    *pools((2, 5, 4, 2), (2, 2, 2, 2), SQUARE, SQUARE, "VALID"),
    *pools((1, 5, 6, 2), (1, 3, 6, 2), [1, 3, 4, 1], [1, 2, 1, 1], "SAME"),
    *pools((1, 7, 2, 1), (1, 3, 1, 1), [1, 1, 3, 1], [1, 3, 2, 1], "SAME", dtype="f16"),
    *pools((1, 2, 5, 4), (1, 2, 3, 2), [1, 1, 2, 3], [1, 1, 2, 2], "SAME", **FIRST),
    *pools((0, 4, 4, 1), (0, 2, 2, 1), SQUARE, SQUARE, "SAME"),
    *pools(
        (1, 3, 4, 5, 2), (1, 2, 2, 3, 2), [1, 2, 2, 2, 1], [1, 2, 2, 2, 1], "SAME", through_xla=True
    ),
    case("MaxPool", ints(1, 3, 3, 1, dtype="i64"), ksize=SQUARE, strides=DENSE, padding="SAME"),
    case("MaxPool", floats(1, 3, 3, 1, dtype="bf16"), ksize=SQUARE, strides=DENSE, padding="SAME"),
    case("MaxPool", floats(1, 3, 3, 1, high=0), ksize=SQUARE, strides=SQUARE, **EXPLICIT),
    case(
        "MaxPoolGrad",
        floats(1, 3, 3, 1),
        *[floats(1, 2, 2, 1)] * 2,
        ksize=SQUARE,
        strides=SQUARE,
        **EXPLICIT,
    ),
    case("MaxPool", floats(1, 1, 3, 1), ksize=SQUARE, strides=DENSE, padding="VALID"),
    case(
        "MaxPool",
        floats(1, 1, 3, 1),
        ksize=[1, 3, 3, 1],
        strides=DENSE,
        padding="VALID",
        fails=True,
    ),
    case("MaxPoolV2", floats(1, 4, 5, 2), SQUARE, [1, 1, 2, 1], padding="SAME"),
    case(
        "MaxPoolGradV2",
        floats(1, 4, 4, 1),
        *[floats(1, 3, 3, 1)] * 2,
        SQUARE,
        DENSE,
        padding="VALID",
    ),
]
