"""What the checks share: their register, a small function to pad, and comparisons."""

import warnings

import numpy as np
import tensorflow as tf

CHECKS = {}
jit = tf.function(jit_compile=True)
weights = tf.Variable(np.arange(6, dtype=np.float32).reshape(3, 2) / 5)


def check(function):
    CHECKS[function.__name__] = function
    return function


def rows(count, width=3):
    return np.random.default_rng(count).standard_normal((count, width), np.float32)


def centred(x):
    y = tf.tanh(x @ weights)
    return y - tf.reduce_mean(y, 0)


def same(got, want):
    tf.nest.assert_same_structure(got, want)
    for a, b in zip(*map(tf.nest.flatten, (got, want)), strict=True):
        if b is not None:
            np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5, strict=True)


def agrees(stable, plain, sizes=(5, 6, 7, 3)):
    for count in sizes:
        same(stable(rows(count)), plain(rows(count)))


def warned(stable, *calls):
    """The one warning that the calls give."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for call in calls:
            same(stable(*call), stable.original(*call))
    (warning,) = (item for item in caught if "jitscope" in str(item.message))
    assert stable.stabilization.fallback in str(warning.message)
    return warning
