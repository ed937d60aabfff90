"""Of several nested arguments, one sets top_k's k.

The live form is `jitscope.explain(f, calls)`.
"""

import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)


def rand(*shape):
    return rng.random(shape, np.float32)


@tf.function(jit_compile=True)
def f(x, options):
    y = tf.tile(x, [options["copies"], 1]) * options["gain"]
    return tf.math.top_k(y, options["head"]["k"]).values + options["head"]["bias"]


calls = [
    dict(
        x=rand(2, 8),
        options=dict(
            copies=np.int32(2),
            gain=np.float32(i),
            head=dict(k=np.int32(1 + i % 3), bias=np.float32(i)),
        ),
    )
    for i in range(6)
]
