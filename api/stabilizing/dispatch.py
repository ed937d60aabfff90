"""Sends each call of a function to the original, or to a padded version of it."""

from __future__ import annotations

import contextlib
import functools
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.eager.record import could_possibly_record
from tensorflow.python.ops.control_flow_util import GraphOrParentsInXlaContext
from tensorflow.python.ops.resource_variable_ops import variable_accessed

from ...formats.live import Call
from ...graph.wording import listed
from .arguments import Arguments
from .families import Family
from .report import Ledger
from .rewrites import Rewrite
from .settings import Settings
from .verifying import compared

_MOST_FAMILIES = 8
"""From this many on, the user is told that padding cannot stop the retracing."""
_NO_GRADIENT = "jitscope.stabilize has padded this graph. Take the gradient inside the function."


class CallRouter:
    def __init__(self, original: Any, settings: Settings, ledger: Ledger) -> None:
        self._original, self._settings, self._ledger = original, settings, ledger
        self._families: dict[Sequence[Hashable], list[Family]] = {}
        self._lock = threading.RLock()
        self._unverified = settings.verify

    @property
    def general_calls(self) -> list[Call]:
        families = (family for alike in self._families.values() for family in alike)
        return [family.general for family in families if family.general]

    def __call__(self, call: Call) -> Any:
        plain = functools.partial(self._original, *call.args, **call.kwargs)
        if not self._original._jit_compile or _is_left_to_the_caller():
            return plain()
        try:
            arguments = Arguments(self._original, call)
        except (TypeError, ValueError):
            return plain()  # It says what is wrong with the call.
        with self._lock:
            family = self._family(arguments)
            signature = family.signature(arguments)
            rewrite = None
            if not (family.is_plain(signature) or self._is_obstructed()):
                rewrite = family.rewrite_for(arguments, signature)
            if tf.executing_eagerly():
                self._ledger.calls += 1
                self._ledger.signatures.add((id(family), signature))

        def original() -> Any:
            result = plain()
            if tf.executing_eagerly():
                self._ledger.compiled.add((id(family), signature))
            return result

        if rewrite is None:
            return original()
        if not tf.executing_eagerly():
            return self._traced(rewrite, arguments)
        return self._run(family, rewrite, arguments, original)

    def _family(self, arguments: Arguments) -> Family:
        for family in self._families.get(arguments.key, ()):
            if _is_alike(family.skeleton, arguments.structure):
                return family
        examples = [x for x in self._examples if x.key == arguments.key]
        examples = [x for x in examples if _is_alike(x.structure, arguments.structure)]
        family = Family(self._original, arguments, examples, self._settings.bounds, self._ledger)
        if len(self._families) == _MOST_FAMILIES:
            names = listed(list(arguments.differing(next(reversed(self._families)))))
            self._ledger.fall_back(
                f"It is traced anew for each {names}, which no padding can stop. Pass a dense "
                "tensor of one type and rank."
            )
        self._families.setdefault(arguments.key, []).append(family)
        return family

    @functools.cached_property
    def _examples(self) -> list[Arguments]:
        with tf.init_scope():
            return [Arguments(self._original, call) for call in self._settings.examples]

    def _is_obstructed(self) -> bool:
        if could_possibly_record():
            reason = "A GradientTape records its call. Stabilize the function that holds the tape."
        elif tf.distribute.has_strategy():
            reason = "It runs under a distribution strategy."
        else:
            return False
        self._ledger.fall_back(reason)
        return True

    def _run(
        self, family: Family, rewrite: Rewrite, arguments: Arguments, original: Callable[[], Any]
    ) -> Any:
        def padded() -> Any:
            with self._lock:
                run = rewrite.admit(arguments)
            return rewrite.concrete.function_type.pack_output(run())

        try:
            if self._unverified <= 0:
                return padded()
            return self._verified(family, rewrite, arguments, original, padded)
        except tf.errors.OpError as error:
            if rewrite.has_written(error):
                raise
            fault = error.message
        # Nothing has changed yet, and the original has the last word on a doubtful call.
        result = original()
        if "assertion failed" not in fault:
            family.give_up(f"TensorFlow fails on the padded graph: {_gist(fault)}")
        return result

    def _verified(
        self,
        family: Family,
        rewrite: Rewrite,
        arguments: Arguments,
        original: Callable[[], Any],
        padded: Callable[[], Any],
    ) -> Any:
        self._unverified -= 1
        if rewrite.is_random:
            self._ledger.is_unverifiable = True
            return padded()
        variables = [*rewrite.concrete.variables, *arguments.variables]
        result, difference = compared(original, padded, variables)
        if difference:
            family.give_up(f"With padding, {difference} differs from the original's.")
        else:
            self._ledger.verified += 1
        return result

    def _traced(self, rewrite: Rewrite, arguments: Arguments) -> Any:
        """The call inside another function, with the static shapes that the original gives."""
        call = arguments.call
        concrete = self._original.get_concrete_function(*call.args, **call.kwargs)
        for variable in rewrite.concrete.variables:
            variable_accessed(variable)
        with self._lock:
            outputs = list(map(_without_gradient, rewrite.admit(arguments)()))
        for output, declared in zip(outputs, concrete.outputs, strict=True):
            output.set_shape(declared.shape)
        return concrete.function_type.pack_output(outputs)


def _is_left_to_the_caller() -> bool:
    """Inside compiled code the caller's shapes decide, and eagerly nothing compiles."""
    is_tracing = not tf.executing_eagerly()
    is_compiled = is_tracing and GraphOrParentsInXlaContext(tf.compat.v1.get_default_graph())
    return bool(is_compiled or tf.config.functions_run_eagerly())


def _is_alike(first: Any, second: Any) -> bool:
    with contextlib.suppress(TypeError, ValueError):
        tf.nest.assert_same_structure(first, second)
        return True
    return False


def _without_gradient(x: Any) -> Any:
    """The masks were placed for these ops alone, and a gradient could carry NaNs past them."""
    return tf.raw_ops.PreventGradient(input=x, message=_NO_GRADIENT) if x.dtype.is_floating else x


def _gist(fault: str) -> str:
    """TensorFlow puts the stack before the message, and the node after it."""
    lines = (line.strip() for line in fault.splitlines() if line and not line[0].isspace())
    return next((x for x in lines if not x.startswith(("Graph execution", "Detected at"))), fault)
