import jax
import numpy as np
import pytest

from jitscope.graph import JitscopeError, UnsupportedError
from jitscope.ops import OpContext, evaluate
from jitscope.ops.core.windows import window_of
from support.op_cases import Tracing, case, floats

IMAGE, KERNEL, ONES = floats(1, 4, 4, 2), floats(3, 2, 2, 1), [1, 1, 1, 1]


def test_a_window_reads_its_geometry_in_the_data_formats_order():
    attrs = {"strides": [1, 1, 2, 1], "dilations": [1, 1, 1, 3], "data_format": "NCHW"}
    window = window_of(case("Conv2D", IMAGE, KERNEL, padding="SAME", **attrs).node)
    window = window.with_sizes([3, 2])
    assert (window.feature_axis, window.space_axes, window.spans) == (1, (2, 3), (3, 4))
    assert window.pads([6, 5]) == ((0, 1), (1, 2))
    assert window.output_sizes([7, None]) == (4, None)


def test_a_large_depthwise_convolution_is_unrolled_on_a_cpu_with_the_same_result():
    operands = floats(1, 64, 65, 32), floats(2, 3, 32, 2)
    node = case("DepthwiseConv2dNative", *operands, strides=[1, 2, 2, 1], padding="SAME").node
    lowered = jax.jit(lambda *xs: evaluate(Tracing(node), xs)[0]).lower(*operands)
    assert "stablehlo.convolution" not in lowered.as_text()
    (wanted,) = evaluate(OpContext(node), operands)
    np.testing.assert_allclose(lowered.compile()(*operands), wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("op_case", "error", "message"),
    [
        (
            case(
                "MaxPool",
                IMAGE,
                ksize=ONES,
                strides=ONES,
                padding="SAME",
                data_format="NCHW_VECT_C",
            ),
            UnsupportedError,
            "data_format='NCHW_VECT_C' is not supported",
        ),
        (
            case("AvgPool", IMAGE, ksize=[2, 1, 1, 1], strides=ONES, padding="SAME"),
            UnsupportedError,
            "may not act on batch or features",
        ),
        (
            case("Conv2D", IMAGE, KERNEL, strides=[1, 0, 1, 1], padding="SAME"),
            JitscopeError,
            "must be positive",
        ),
    ],
)
def test_a_window_that_no_rule_handles_is_refused_by_name(op_case, error, message):
    with pytest.raises(error, match=f"Node 'op'.*{message}"):
        evaluate(OpContext(op_case.node), op_case.operands)
