"""An argument that nothing reads still belongs to the signature."""

import numpy as np
import tensorflow as tf


@tf.function(jit_compile=True, input_signature=[tf.TensorSpec([2]), tf.TensorSpec([None])])
def f(x, unused):
    return x * 2


calls = [dict(x=np.float32([1, 2]), unused=np.ones(n, np.float32)) for n in (1, 2, 3)]
