"""A JAX function with example arguments, as the dump of one compilation."""

import dataclasses
import sys
from typing import Any

from ..formats import Model, live
from ..graph import JitscopeError

WATCH_JAX = (
    "To count a JAX function's compilations, call it inside `with jitscope.watch():`. For XLA's "
    "passes, give a tuple of example arguments: jitscope.show(function, (x, y))."
)


def is_for_jax(source: object, arguments: object) -> bool:
    """Whether it is a lowering, a jitted function, or any other with a tuple of arguments."""
    jax = sys.modules.get("jax")
    if jax is None or live.is_function(source) or live.is_keras_model(source):
        return False
    if isinstance(source, jax.stages.Lowered | jax.stages.Wrapped):
        return True
    is_plain = callable(source) and not live.is_concrete_function(source)
    return is_plain and isinstance(arguments, tuple)


def read_jax_function(source: Any, arguments: Any) -> Model:
    """It is compiled here, with the caller's own devices and settings, and never run."""
    import jax

    from ..runtime.compiler.dumping import dump_compilation

    if isinstance(source, jax.stages.Lowered):
        lowered = source
    elif isinstance(arguments, tuple):
        jitted = source if isinstance(source, jax.stages.Wrapped) else jax.jit(source)
        lowered = jitted.lower(*arguments)
    else:
        raise JitscopeError(WATCH_JAX)
    dump = dump_compilation(lowered)
    return Model.of_dump(dataclasses.replace(dump, name=dump.find(None).function))
