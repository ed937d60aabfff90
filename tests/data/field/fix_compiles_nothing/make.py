"""The sum of the first k elements, in a function of under four ops.

The live form is `jitscope.explain(f, calls)`.
"""

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)


def rand(*shape):
    return rng.random(shape, np.float32)


@tf.function(jit_compile=True)
def f(x, k):
    return tf.reduce_sum(tf.slice(x, [0], [k]))


calls = [dict(x=rand(10), k=np.int32(k)) for k in (2, 3, 4, 5, 2)]
