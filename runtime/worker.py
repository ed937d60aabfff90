"""A long-lived process that runs one task at a time, and that can be cancelled or killed.

It is spawned, never forked: a fork of a process that has used JAX hangs.
"""

from __future__ import annotations

import contextlib
import dataclasses
import multiprocessing
import os
import pickle
import queue
import signal
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Literal, TypeAlias

from ..graph import JitscopeError

Status: TypeAlias = Literal["queued", "running", "done", "failed", "cancelled"]
Report: TypeAlias = Callable[[Any], None]
"""A task's last argument. It sends progress, and is where a cancelled task stops."""

_GRACE_S = 1.0
"""How long a cancelled task has to reach its next report before its process is killed."""
_POLL_S = 0.05
_CANCEL = b"cancel"


@dataclass(frozen=True)
class JobState:
    status: Status = "queued"
    progress: tuple[Any, ...] = ()
    result: Any = None
    error: JitscopeError | None = None

    @property
    def finished(self) -> bool:
        return self.status not in ("queued", "running")


class Job:
    """One task's place in the queue. Any thread may poll or cancel it."""

    def __init__(self, task: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self._request: tuple[Callable[..., Any], tuple[Any, ...]] | None = task, arguments
        self._state = JobState()
        self._progress: list[Any] = []
        self._changed = threading.Condition()
        self._deadline: float | None = None

    def poll(self) -> JobState:
        with self._changed:
            return dataclasses.replace(self._state, progress=tuple(self._progress))

    def wait(self, timeout: float | None = None) -> JobState:
        with self._changed:
            self._changed.wait_for(lambda: self._state.finished, timeout)
            return self.poll()

    def cancel(self) -> None:
        with self._changed:
            if self._state.status == "queued":
                self._finish(JobState("cancelled"))
            self._deadline = self._deadline or time.monotonic() + _GRACE_S

    def _start(self) -> object | None:
        """The request to send, unless the job was cancelled while it waited."""
        with self._changed:
            request, self._request = self._request, None
            if request:
                self._state = JobState("running")
            return request

    def _finish(self, state: JobState) -> None:
        with self._changed:
            self._state, self._request = state, None
            self._changed.notify_all()


class Worker:
    """Runs jobs in the order given. The process starts with the first, and again after it dies."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self._closed = threading.Event()
        self._child: _Child | None = None
        self._thread = threading.Thread(target=self._serve, name="jitscope-worker", daemon=True)
        self._thread.start()

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Job:
        """Queues `task(*arguments, report)`. The task must be a function at a module's top level."""
        job = Job(task, arguments)
        self._jobs.put(job)
        if self._closed.is_set():
            job.cancel()
        return job

    def close(self) -> None:
        """Cancels every job, and ends the process."""
        self._closed.set()
        self._jobs.put(None)
        self._thread.join()

    def _serve(self) -> None:
        for job in iter(self._jobs.get, None):
            if self._closed.is_set():
                job.cancel()
            self._run(job)
        self._stop()

    def _run(self, job: Job) -> None:
        request = job._start()
        if request is None:
            return
        try:
            job._finish(self._exchange(job, pickle.dumps(request)))
        except (EOFError, OSError):
            job._finish(JobState("failed", error=_death(self._stop())))
        except Exception as error:  # The queue must outlive any one job.
            self._stop()
            job._finish(JobState("failed", error=_unexpected(error)))

    def _exchange(self, job: Job, request: bytes) -> JobState:
        if self._child is None or not self._child.process.is_alive():
            self._stop()
            self._child = _Child()
        pipe, told = self._child.pipe, False
        pipe.send_bytes(request)
        while not self._closed.is_set():
            if job._deadline and time.monotonic() > job._deadline:
                break
            if job._deadline and not told:
                pipe.send_bytes(_CANCEL)
                told = True
            if pipe.poll(_POLL_S):
                message = pipe.recv()
                if isinstance(message, _Ending):
                    return message.state()
                job._progress.append(message)
        self._stop()
        return JobState("cancelled")

    def _stop(self) -> int | None:
        """Ends the process, if there is one, and gives its exit code."""
        child, self._child = self._child, None
        if child is None:
            return None
        child.process.join(_POLL_S)
        child.process.kill()
        child.process.join()
        child.pipe.close()
        return child.process.exitcode


class _Child:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_work, args=(far_end,), daemon=True)
        self.process.start()
        far_end.close()


@dataclass(frozen=True)
class _Ending:
    """A task's last message. An error goes in parts, as its class may take other arguments."""

    status: Status
    result: Any = None
    error: tuple[type[JitscopeError], str, dict[str, Any]] | None = None

    @staticmethod
    def failed(error: JitscopeError) -> _Ending:
        return _Ending("failed", error=(type(error), str(error), vars(error)))

    def state(self) -> JobState:
        if self.error is None:
            return JobState(self.status, result=self.result)
        kind, message, fields = self.error
        error = kind.__new__(kind, message)
        vars(error).update(fields)
        return JobState(self.status, error=error)


class _Cancelled(BaseException):
    """Not an `Exception`, so that no handler in a task swallows it."""


def _work(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            if (request := pipe.recv_bytes()) != _CANCEL:
                pipe.send_bytes(_perform(pipe, request))


def _perform(pipe: Connection, request: bytes) -> bytes:
    def report(message: Any) -> None:
        pipe.send(message)
        if pipe.poll():
            raise _Cancelled

    try:
        task, arguments = pickle.loads(request)
        return pickle.dumps(_Ending("done", task(*arguments, report)))
    except _Cancelled:
        return pickle.dumps(_Ending("cancelled"))
    except JitscopeError as error:
        return pickle.dumps(_Ending.failed(error))
    except Exception as error:
        return pickle.dumps(_Ending.failed(_unexpected(error)))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _unexpected(error: Exception) -> JitscopeError:
    if isinstance(error, MemoryError):
        return JitscopeError("The worker ran out of memory. Try again with smaller inputs.")
    traceback.print_exception(error)
    return JitscopeError(
        f"jitscope failed: {type(error).__name__}: {error}. "
        "Please report it, with the traceback in the server's log."
    )


def _death(code: int | None) -> JitscopeError:
    how = f"was killed by signal {-code}" if code and code < 0 else f"exited with status {code}"
    return JitscopeError(
        f"The worker process {how}, perhaps for lack of memory. "
        "Try again, in a fresh one, or use smaller inputs."
    )
