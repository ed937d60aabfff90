"""Lets another thread end long work, such as passes or a prediction, at its next pause."""

import threading
from contextvars import ContextVar

cancel_request: ContextVar[threading.Event | None] = ContextVar("cancel_request", default=None)
"""A thread sets this to the event through which it can be cancelled."""


class Cancelled(BaseException):
    """The end of cancelled work. Like `KeyboardInterrupt`, it must pass every handler."""


def stop_if_cancelled() -> None:
    if (request := cancel_request.get()) and request.is_set():
        raise Cancelled
