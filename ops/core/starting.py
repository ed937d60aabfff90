"""Starts JAX's devices once, sparingly, and remembers what went wrong."""

import contextlib
import functools
import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass

_PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"
_MEMORY_SETTINGS = (_PREALLOCATE, "XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION")


@dataclass(frozen=True)
class Start:
    failure: str | None
    """Why a device did not start. JAX says so once, and then goes on with the others."""
    warnings: tuple[str, ...]
    """What JAX only logged, such as a plugin that could not be loaded."""


@functools.cache
def start_jax() -> Start:
    """If the program has used JAX already, its devices stay as they are."""
    from jax.extend import backend

    failure = None
    with _without_preallocation(), _logged_warnings() as warnings:
        try:
            backend.backends()
        except RuntimeError as error:
            failure = str(error)
        except AssertionError:  # JAX skips CUDA where it sees no GPU, and may be left with nothing.
            failure = "none of the platforms in JAX_PLATFORMS is present"
    return Start(failure, tuple(warnings))


@contextlib.contextmanager
def _without_preallocation() -> Iterator[None]:
    """JAX would take 75% of each GPU. It reads this as it starts, so no child need inherit it."""
    if any(map(os.environ.get, _MEMORY_SETTINGS)):
        yield
        return
    os.environ[_PREALLOCATE] = "false"
    try:
        yield
    finally:
        del os.environ[_PREALLOCATE]


@contextlib.contextmanager
def _logged_warnings() -> Iterator[list[str]]:
    warnings: list[str] = []

    def note(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            cause = f": {record.exc_info[1]}" if record.exc_info else ""
            warnings.append(record.getMessage() + cause)
        return True

    logger = logging.getLogger("jax._src.xla_bridge")
    logger.addFilter(note)
    try:
        yield warnings
    finally:
        logger.removeFilter(note)
