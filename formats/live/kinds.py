"""Recognises TensorFlow's and Keras's objects without importing either."""

from typing import Any


def is_function(source: object) -> bool:
    return hasattr(source, "get_concrete_function")


def is_concrete_function(source: object) -> bool:
    return hasattr(source, "structured_input_signature") and hasattr(source, "graph")


def is_keras_model(source: object) -> bool:
    return hasattr(source, "train_step") and hasattr(source, "predict_step")


def is_jit_compiled(source: Any) -> bool:
    if is_concrete_function(source):
        return bool(source.function_def.attr["_XlaMustCompile"].b)
    return is_function(source) and bool(getattr(source, "_jit_compile", False))
