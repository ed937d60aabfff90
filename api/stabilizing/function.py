"""The stabilized function. It is a `tf.function`, so that it can be traced, bound and saved."""

from __future__ import annotations

import weakref
from typing import Any

import tensorflow as tf
from tensorflow.python.util.tf_decorator import make_decorator

from ...formats import live
from .dispatch import CallRouter
from .report import Stabilization, original_of
from .settings import Settings


def stabilize_function(function: Any, settings: Settings) -> StableFunction:
    function = original_of(function)
    if not live.is_function(function):
        function = tf.function(function, jit_compile=True)
    return StableFunction(function, settings, Stabilization())


class StableFunction(tf.__internal__.function.Function):  # type: ignore[misc]
    autograph_info__ = None
    """Keeps AutoGraph from converting `__call__` inside another function."""

    def __init__(
        self, original: Any, settings: Settings, report: Stabilization, name: str = ""
    ) -> None:
        super().__init__(original.python_function, original._name, autograph=False)
        self.original, self.stabilization, self._settings = original, report, settings
        ledger = report._open(name or original._name)
        self._dispatch = dispatch = CallRouter(original, settings, ledger)
        self._bound: weakref.WeakKeyDictionary[Any, StableFunction] = weakref.WeakKeyDictionary()

        def dispatched(*args: Any, **kwargs: Any) -> Any:
            return dispatch(live.Call(args, kwargs))

        self._python_function = make_decorator(original.python_function, dispatched)
        self._function_type = original._function_type
        self._default_values = original._default_values
        for attribute in ("__name__", "__qualname__", "__doc__", "__module__", "__signature__"):
            if hasattr(original, attribute):
                setattr(self, attribute, getattr(original, attribute))
        if not original._jit_compile:
            ledger.fall_back("It does not have jit_compile=True, so XLA does not compile it whole.")

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._dispatch(live.Call(args, kwargs))

    def __get__(self, instance: Any, owner: Any) -> Any:
        """Each object has its own variables, and so its own buckets and report."""
        method = self.original.__get__(instance, owner)
        if instance is None or not live.is_function(method) or method is self.original:
            return self
        if instance not in self._bound:
            self._bound[instance] = StableFunction(method, self._settings, Stabilization())
        return self._bound[instance]

    @property
    def python_function(self) -> Any:
        return self.original.python_function

    def experimental_get_compiler_ir(self, *args: Any, **kwargs: Any) -> Any:
        return self.original.experimental_get_compiler_ir(*args, **kwargs)

    def _clone(self, python_function: Any) -> Any:
        return self.original._clone(python_function)

    def _list_all_concrete_functions_for_serialization(self) -> Any:
        """A SavedModel takes the calls so far, and any other size on an axis that was padded."""
        if self.input_signature is None:
            traces = self.original._list_all_concrete_functions_for_serialization()
            calls = (trace.structured_input_signature for trace in traces)
            for args, kwargs in (*self._dispatch.general_calls, *calls):
                self.get_concrete_function(*args, **kwargs)
        return super()._list_all_concrete_functions_for_serialization()
