"""Work that goes on in a thread while the page keeps answering."""

import contextlib
import logging
import threading
from collections.abc import Callable
from concurrent import futures
from typing import Generic, TypeVar

from ...graph import JitscopeError
from ...graph.cancelling import Cancelled, cancel_request

T = TypeVar("T")

_log = logging.getLogger(__name__)


class CancelledError(JitscopeError):
    """What a cancelled task ends with."""


def as_user_error(error: BaseException) -> JitscopeError:
    """Bad input keeps its message. Anything else is a bug, whose traceback goes to the log."""
    if isinstance(error, JitscopeError):
        return error
    _log.error("Unexpected failure", exc_info=error)
    return JitscopeError(
        f"jitscope failed unexpectedly ({type(error).__name__}: {error}). "
        "The server's log has the details; please report it."
    )


class Task(Generic[T]):
    """Computes one value, once, when it is first asked for."""

    def __init__(self, compute: Callable[[], T]) -> None:
        self._compute = compute
        self._future: futures.Future[T] = futures.Future()
        self._started = threading.Lock()
        self._cancelled = threading.Event()

    def start(self) -> None:
        if self._started.acquire(blocking=False):
            # An executor would hold the process open until a long pass had ended.
            threading.Thread(target=self._run, daemon=True).start()

    def cancel(self) -> None:
        """Ends it at once for those who wait. Its thread stops at the work's next pause."""
        self._started.acquire(blocking=False)
        self._cancelled.set()
        with contextlib.suppress(futures.InvalidStateError):
            self._future.set_exception(CancelledError("Cancelled."))

    def wait(self) -> T:
        self.start()
        return self._future.result()

    def settle(self, seconds: float | None = None) -> None:
        """Waits until it has ended, well or badly, or the time is up."""
        self.start()
        futures.wait([self._future], seconds)

    @property
    def done(self) -> bool:
        return self._future.done()

    @property
    def value(self) -> T | None:
        """The result; None while it is at work, and if it failed."""
        return self._future.result() if self.done and not self.error else None

    @property
    def error(self) -> JitscopeError | None:
        error = self._future.exception() if self.done else None
        return error if isinstance(error, JitscopeError) else None

    def _run(self) -> None:
        cancel_request.set(self._cancelled)
        # A cancelled task's future has ended already, and takes no second outcome.
        with contextlib.suppress(Cancelled, futures.InvalidStateError):
            try:
                value = self._compute()
            except Exception as error:
                self._future.set_exception(as_user_error(error))
            else:
                self._future.set_result(value)
