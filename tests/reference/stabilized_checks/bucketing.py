"""Which buckets are chosen, and how often they compile."""

import numpy as np
import pytest
import tensorflow as tf
from checking import agrees, centred, check, jit, rows, same, weights

import jitscope


@check
def compiles_once_for_each_bucket_and_says_so():
    stable = jitscope.stabilize(jit(centred))
    agrees(stable, centred, (5, 6, 7, 3, 5, 12, 16, 0, 1))
    report = stable.stabilization
    assert (report.calls, report.compilations, report.saved) == (9, 3, 5)
    assert report.buckets == {"x:0": [8, 16]}
    assert 0.3 < report.padding < 0.4 and report.fallback is None
    assert "3 compilations instead of 8" in str(report)
    return 3


@check
def never_pads_a_function_whose_shapes_never_vary():
    original = jit(centred)
    stable = jitscope.stabilize(original)
    agrees(stable, centred, (5, 5, 5))
    assert not stable.stabilization.buckets and original.experimental_get_tracing_count() == 1
    return 1


@check
def plans_at_once_from_examples():
    stable = jitscope.stabilize(centred, [(rows(9),), {"x": rows(13)}, rows(7)])
    agrees(stable, centred, (9, 8, 13, 10))
    assert stable.stabilization.buckets == {"x:0": [13]}
    return 1


@check
def plans_at_once_from_bounds():
    def head(x, n):
        return tf.reduce_mean(x[: n + 1], 0)

    stable = jitscope.stabilize(head, bounds="x:0=x10; n=6")
    for count, n in ((7, 2), (9, 4), (10, 0)):
        same(stable(rows(count), np.int32(n)), head(rows(count), n))
    with pytest.raises(jitscope.JitscopeError, match="tensors are 'x' and 'n'"):
        jitscope.stabilize(head, bounds="y:0=8")(rows(2), np.int32(1))
    return 1


@check
def needs_no_bucket_for_a_window_that_only_moves():
    def window(x, at):
        return tf.tanh(x[at : at + 2] @ weights)

    stable = jitscope.stabilize(window)
    for at in range(6):
        same(stable(rows(8), np.int32(at)), window(rows(8), at))
    return 2


@check
def follows_a_length_that_is_in_the_data():
    def longest(x, lengths):
        return tf.reduce_mean(x[:, : tf.reduce_max(lengths)], 1)

    stable = jitscope.stabilize(longest)
    for lengths in ([5, 2], [6, 1, 1], [1, 7, 3, 2], [2, 8, 4]):
        call = rows(len(lengths), 9), np.int32(lengths)
        same(stable(*call), longest(*call))
    return 2


@check
def tells_sizes_apart_that_were_equal_at_first():
    def scores(a, b):
        return tf.nn.softmax(tf.matmul(a, b, transpose_b=True))

    stable = jitscope.stabilize(scores)
    for n, m in ((3, 3), (4, 4), (2, 4), (4, 1), (2, 2)):
        same(stable(rows(n), rows(m)), scores(rows(n), rows(m)))
    return 3
