"""The worker's own side: reads tasks from one pipe, and answers on another.

Each message is pickled twice, so that one which cannot be loaded leaves the stream in step.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import queue
import sys
import threading
import traceback
from dataclasses import dataclass
from typing import IO, Any, Literal

import cloudpickle

from ...graph import JitscopeError
from ...graph.cancelling import Cancelled

CANCEL = b"cancel"


@dataclass(frozen=True)
class Ending:
    """A task's last message. An error goes in parts, as its class may take other arguments."""

    status: Literal["done", "failed", "cancelled"]
    result: Any = None
    error_parts: tuple[type[JitscopeError], str, dict[str, Any]] | None = None

    @staticmethod
    def of(error: Exception) -> Ending:
        if isinstance(error, MemoryError):
            error = JitscopeError("The worker ran out of memory. Try again with smaller inputs.")
        if not isinstance(error, JitscopeError):
            traceback.print_exception(error)
            error = JitscopeError(
                f"jitscope failed: {type(error).__name__}: {error}. "
                "Please report it, with the traceback in the server's log."
            )
        return Ending("failed", error_parts=(type(error), str(error), vars(error)))

    @property
    def error(self) -> JitscopeError | None:
        if self.error_parts is None:
            return None
        kind, message, fields = self.error_parts
        error = kind.__new__(kind, message)
        vars(error).update(fields)
        return error


def encode(message: object) -> bytes:
    """Functions and classes from a script or a notebook go by value."""
    return bytes(cloudpickle.dumps(message))


def send(stream: IO[bytes], message: bytes) -> None:
    pickle.dump(message, stream)
    stream.flush()


def serve() -> None:
    questions, answers = _take_pipes()
    requests: queue.SimpleQueue[tuple[bytes, threading.Event]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(questions, requests), daemon=True).start()
    with contextlib.suppress(BrokenPipeError):
        while True:
            send(answers, _perform(*requests.get(), answers))
    os._exit(0)


def _take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Moves the parent's two pipes off the standard streams, where a task could reach them.

    What a task prints is not an answer. And on Windows, loading SciPy or NumPy asks about standard
    input, which hangs for as long as another thread is reading it.
    """
    incoming, outgoing = sys.stdin.fileno(), sys.stdout.fileno()
    pipes = os.fdopen(os.dup(incoming), "rb"), os.fdopen(os.dup(outgoing), "wb")
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, incoming)
    os.close(nothing)
    os.dup2(sys.stderr.fileno(), outgoing)
    return pipes


def _listen(
    questions: IO[bytes], requests: queue.SimpleQueue[tuple[bytes, threading.Event]]
) -> None:
    """The pipe ends when the parent does, however it dies, and then so does this process."""
    cancelled = threading.Event()
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            message = pickle.load(questions)
            if message == CANCEL:
                cancelled.set()
            else:
                cancelled = threading.Event()
                requests.put((message, cancelled))
    os._exit(0)


def _perform(request: bytes, cancelled: threading.Event, answers: IO[bytes]) -> bytes:
    def report(message: Any) -> None:
        if cancelled.is_set():
            raise Cancelled
        send(answers, encode(message))

    try:
        task, arguments = pickle.loads(request)
        return encode(Ending("done", task(*arguments, report)))
    except Cancelled:
        return encode(Ending("cancelled"))
    except BrokenPipeError:
        raise
    except Exception as error:
        return encode(Ending.of(error))
