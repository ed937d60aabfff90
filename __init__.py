"""See why a TensorFlow or JAX program recompiles under XLA, and fix it.

The names below are the public API. They load on first use, so that the command starts fast.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import (
        analyze,
        explain,
        fix,
        load,
        record,
        register_pass,
        run,
        run_passes,
        save,
        show,
        stabilize,
        watch,
    )
    from .graph import Graph, JitscopeError, Node, TensorRef
    from .passes import Decision, PassResult

__all__ = [
    "Decision",
    "Graph",
    "JitscopeError",
    "Node",
    "PassResult",
    "TensorRef",
    "analyze",
    "explain",
    "fix",
    "load",
    "record",
    "register_pass",
    "run",
    "run_passes",
    "save",
    "show",
    "stabilize",
    "watch",
]

_HOMES = dict.fromkeys(("Graph", "JitscopeError", "Node", "TensorRef"), ".graph")
_HOMES |= dict.fromkeys(("Decision", "PassResult"), ".passes")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'jitscope' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES.get(name, ".api"), __name__), name)


def __dir__() -> list[str]:
    return __all__
