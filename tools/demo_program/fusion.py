"""The function whose dump the gallery's lesson on fusion steps through."""

import jax
import numpy as np
from jax import lax


def layer(x, weights, bias):
    hidden = x @ weights + bias
    gated = hidden * lax.tanh(hidden)
    return gated * gated


jax.jit(layer)(*(np.ones(shape, np.float32) for shape in ((8, 16), (16, 32), (32,))))
