"""A ragged argument whose total length varies."""

import tensorflow as tf


@tf.function(jit_compile=True)
def f(rows):
    return tf.reduce_sum(tf.tanh(rows.flat_values))


calls = [dict(rows=tf.ragged.constant([[1.0], [2.0] * n])) for n in (2, 3, 2)]
