"""Listens to JAX's own events, so that no count and no time of XLA's is a guess."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field

import jax.monitoring

_COMPILED = "/jax/core/compile/backend_compile_duration"
_READ_FROM_DISK = "/jax/compilation_cache/cache_retrieval_time_sec"


@dataclass
class XlaActivity:
    seconds: list[float] = field(default_factory=list)
    """The time of each compilation."""
    from_disk: bool = False
    """Whether JAX's persistent cache supplied one."""


_watching: ContextVar[tuple[XlaActivity, ...]] = ContextVar("watching", default=())


@contextlib.contextmanager
def watch_compilations() -> Iterator[XlaActivity]:
    """What XLA does for this thread, as it happens."""
    activity = XlaActivity()
    token = _watching.set((*_watching.get(), activity))
    try:
        yield activity
    finally:
        _watching.reset(token)


def _record(event: str, duration_secs: float, **details: str | int) -> None:
    for activity in _watching.get():
        activity.seconds += [duration_secs] * (event == _COMPILED)
        activity.from_disk |= event == _READ_FROM_DISK


jax.monitoring.register_event_duration_secs_listener(_record)
