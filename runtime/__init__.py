"""Runs and predicts workloads: the host executor, the compile cache, JAX, and the event log."""

from .executor.tracing import Firing, Trace, trace_step
from .results import RunOptions, RunResult
from .session import Session
from .workloads import compile_time_stages, predict, run, run_traces, run_uncompiled, session_for

__all__ = [
    "Firing",
    "RunOptions",
    "RunResult",
    "Session",
    "Trace",
    "compile_time_stages",
    "predict",
    "run",
    "run_traces",
    "run_uncompiled",
    "session_for",
    "trace_step",
]
