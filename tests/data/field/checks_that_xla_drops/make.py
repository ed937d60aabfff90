"""XLA drops an Assert and clamps a gather's indices."""

import numpy as np
import tensorflow as tf


@tf.function(jit_compile=True)
def f(ids):
    tf.debugging.assert_less(ids, 3)
    return tf.gather(tf.constant([1.0, 2.0, 3.0]), ids)


calls = [dict(ids=np.int32([0, 2, 7]))]
