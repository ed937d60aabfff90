import itertools

import numpy as np
import pytest

from jitscope.graph.text import parse
from jitscope.passes.fix.bound_shapes import BoundShapesOptions, bound_shapes
from support.running import evaluate_graph

GRADIENTS_OF_A_PRODUCT = """
    x = Placeholder(dtype=f32, shape=[?,2])
    w = Placeholder(dtype=f32, shape={shape})
    y = Mul(x, w)
    x_shape = Shape(x)
    w_shape = Shape(w)
    axes = BroadcastGradientArgs(x_shape, w_shape)
    by_x = Mul(y, w)
    by_w = Mul(y, x)
    x_sum = Sum(by_x, axes, keep_dims=true)
    w_sum = Sum(by_w, axes:1)
    dx = Reshape(x_sum, x_shape)
    dw = Reshape(w_sum, w_shape)
    return dx, dw
"""


@pytest.mark.parametrize(
    ("shape", "dims", "fed"),
    [
        ("[2]", "x:0=4", lambda rows: [(2,)]),
        ("[?,1]", "x:0=4; w:0=4", lambda rows: [(n, 1) for n in range(6) if {n, rows} <= {1, n}]),
        ("[?,2]", "x:0=4; w:0=4", lambda rows: [(1, 2), (rows, 2)]),
    ],
)
def test_a_gradient_is_bounded_whether_or_not_a_size_of_one_was_broadcast(shape, dims, fed):
    graph = parse(GRADIENTS_OF_A_PRODUCT.format(shape=shape))
    clustered = graph.edited(node.with_cluster("c") for node in graph if node.op != "Placeholder")
    result = bound_shapes(clustered, BoundShapesOptions(dims))
    assert not result.details["c"].declined
    random = np.random.default_rng(0)
    shapes = (itertools.product([(rows, 2)], fed(rows)) for rows in range(6))
    for x, w in itertools.chain.from_iterable(shapes):
        feeds = {"x": random.random(x, np.float32), "w": random.random(w, np.float32)}
        pairs = zip(*(evaluate_graph(g, **feeds) for g in (result.graph, graph)), strict=True)
        for got, want in pairs:
            np.testing.assert_allclose(got, want, rtol=1e-5, strict=True)
