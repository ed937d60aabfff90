"""Keyword-only parameters, not in alphabetical order."""

import numpy as np
import tensorflow as tf


@tf.function(jit_compile=True)
def f(*, z, a):
    return z - a


calls = [dict(z=np.float32([5, 5]), a=np.float32([1, 1]))]
