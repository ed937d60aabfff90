"""Reads what a running program holds: a `tf.function`, a concrete function or a Keras model.

Only then is TensorFlow itself imported.
"""

from .calls import Call, Tracer
from .graphs import Captures, as_marked_call, read_concrete_function, read_graphdef
from .keras_steps import keras_calls
from .kinds import is_concrete_function, is_function, is_jit_compiled, is_keras_model

__all__ = [
    "Call",
    "Captures",
    "Tracer",
    "as_marked_call",
    "is_concrete_function",
    "is_function",
    "is_jit_compiled",
    "is_keras_model",
    "keras_calls",
    "read_concrete_function",
    "read_graphdef",
]
