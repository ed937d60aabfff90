"""A plain tf.function, with no XLA, is called with six lengths.

The live form is `jitscope.explain(f, calls)`.
"""

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)


def rand(*shape):
    return rng.random(shape, np.float32)


@tf.function
def f(x):
    return tf.tanh(tf.reduce_mean(x * x + 1, 1))


calls = [dict(x=rand(1, n, 3)) for n in (4, 5, 6, 7, 8, 9)]
