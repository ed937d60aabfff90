"""The function branches in Python on tokens.shape[1], and lengths vary.

The live form is `jitscope.explain(f, calls)`.
"""

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)


def rand(*shape):
    return rng.random(shape, np.float32)


@tf.function(jit_compile=True)
def f(tokens):
    if tokens.shape[1] == 1:
        return tf.tanh(tokens)
    return tf.image.resize(tokens[..., None], [4, 4])[..., 0]


calls = [dict(tokens=rand(1, n, 4)) for n in (4, 1, 1)]
