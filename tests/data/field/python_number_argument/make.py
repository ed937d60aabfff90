"""A Python float argument changes between calls.

The live form is `jitscope.explain(f, calls)`.
"""

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)


def rand(*shape):
    return rng.random(shape, np.float32)


@tf.function(jit_compile=True)
def f(logits, temperature):
    return tf.nn.softmax(logits / temperature)


calls = [dict(logits=rand(1, 5), temperature=t) for t in (0.5, 0.7, 0.9, 0.7)]
