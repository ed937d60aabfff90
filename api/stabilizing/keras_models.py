"""Stabilizes the steps that Keras 3 compiles for `fit`, `evaluate` and `predict`."""

import functools
import sys
import weakref
from typing import Any

import tensorflow as tf

from ...formats.live import is_jit_compiled
from ...formats.live.patches import wrapping
from ...graph import JitscopeError
from .function import StableFunction
from .report import Stabilization
from .settings import Settings

_STEPS = ("train", "test", "predict")


def stabilize_model(model: Any, settings: Settings) -> Any:
    """The model itself, which from now on makes stabilized steps, also after `compile`."""
    keras, report = sys.modules.get("keras"), Stabilization()
    is_keras_3 = keras is not None and hasattr(keras, "ops") and isinstance(model, keras.Model)
    if keras and is_keras_3 and keras.backend.backend() != "tensorflow":
        raise JitscopeError("This Keras does not run on TensorFlow, so it cannot be stabilized.")
    # Keras would track what is set in the usual way, and save it with the model.
    vars(model)["stabilization"] = report
    if not is_keras_3:
        report._open(model.name).fall_back(
            "It is a Keras 2 model. Stabilize a tf.function that calls its train_step."
        )
        return model
    for step in _STEPS:
        make = functools.partial(_make_step, weakref.ref(model), step, settings)
        vars(model)[f"make_{step}_function"] = make
        setattr(model, f"{step}_function", None)
    return model


def _make_step(owner: Any, step: str, settings: Settings, force: bool = False) -> Any:
    """Runs Keras's own method, and stabilizes each function that it marks for XLA."""
    model, made = owner(), list[StableFunction]()
    name, attribute = f"{model.name}.{step}_step", f"{step}_function"
    if getattr(model, attribute) is not None and not force:
        return getattr(model, attribute)

    def stabilized(make: Any, *args: Any, **kwargs: Any) -> Any:
        function = make(*args, **kwargs)
        if is_jit_compiled(function):
            made.append(function := StableFunction(function, settings, model.stabilization, name))
        return function

    with wrapping(tf, "function", stabilized):
        getattr(type(model), f"make_{attribute}")(model, force)
    if not (made or model.stabilization.fallback):
        model.stabilization._open(model.name).fall_back(
            "It is not compiled with jit_compile=True, so XLA does not compile its steps whole."
        )
    if made and step == "predict":
        # Keras traces this one around the compiled step, which would hide the batches' sizes.
        outer = model.predict_function
        model.predict_function = getattr(outer, "python_function", outer)
    return getattr(model, attribute)
