"""A default that is an array, given in one call and left out in the other."""

import numpy as np
import tensorflow as tf

GAIN = np.float32([1, 2])


@tf.function(jit_compile=True)
def f(x, gain=GAIN):
    return x * gain


calls = [dict(x=np.float32([3, 4])), dict(x=np.float32([3, 4]), gain=np.float32([5, 6]))]
