"""A Keras training step, with global pooling over a varying number of points.

The live form is `jitscope.explain(f, calls)`.
"""

import keras
import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)


def rand(*shape):
    return rng.random(shape, np.float32)


keras.utils.set_random_seed(0)
model = keras.Sequential(
    [
        keras.Input((None, 3)),
        keras.layers.Dense(4, activation="relu"),
        keras.layers.GlobalMaxPooling1D(),
        keras.layers.Dense(1),
    ]
)
model.compile("adam", "mse", jit_compile=True)
model.train_on_batch(rand(2, 3, 3), rand(2, 1))


@tf.function(jit_compile=True, reduce_retracing=True)
def f(points, target):
    return model.train_step((points, target))["loss"]


calls = [dict(points=rand(2, n, 3), target=rand(2, 1)) for n in (5, 7, 9, 7, 11)]
