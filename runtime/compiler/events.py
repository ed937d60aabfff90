"""Counts compilations by JAX's own events, so that no count is a guess."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

import jax.monitoring

_COMPILE_EVENT = "/jax/core/compile/backend_compile_duration"
_watching: ContextVar[tuple[list[str], ...]] = ContextVar("watching", default=())


@contextlib.contextmanager
def watch_compilations() -> Iterator[list[str]]:
    """The names of the functions that XLA compiles for this thread, as they are compiled."""
    names: list[str] = []
    token = _watching.set((*_watching.get(), names))
    try:
        yield names
    finally:
        _watching.reset(token)


def _record(event: str, duration_secs: float, **details: str | int) -> None:
    if event == _COMPILE_EVENT:
        for names in _watching.get():
            names.append(str(details.get("fun_name")))


jax.monitoring.register_event_duration_secs_listener(_record)
