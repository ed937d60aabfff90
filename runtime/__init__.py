"""The host executor, cluster compilation, the compile cache and the worker process.

The names below load on first use, so that importing `results` or `worker` stays light.
"""

import importlib
from typing import TYPE_CHECKING, Any

from .results import RunOptions, RunResult

if TYPE_CHECKING:
    from .session import Session, compile_time_stages, predict, run, run_uncompiled
    from .tracing import Firing, Trace, trace_step

__all__ = [
    "Firing",
    "RunOptions",
    "RunResult",
    "Session",
    "Trace",
    "compile_time_stages",
    "predict",
    "run",
    "run_uncompiled",
    "trace_step",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    module = ".tracing" if name in ("Firing", "Trace", "trace_step") else ".session"
    return getattr(importlib.import_module(module, __name__), name)
