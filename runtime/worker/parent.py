"""A long-lived process that runs one task at a time, and that can be cancelled or killed.

It is spawned, never forked: a fork of a process that has used JAX hangs.
"""

from __future__ import annotations

import contextlib
import dataclasses
import math
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from ...graph import JitscopeError
from .child import CANCEL, Ending, encode, send, serve

JobStatus: TypeAlias = Literal["queued", "running", "done", "failed", "cancelled"]

_GRACE_S = 1.0
"""How long a cancelled task has to reach its next report before its process is killed."""
_POLL_S = 0.05


@dataclass(frozen=True)
class JobState:
    status: JobStatus = "queued"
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
        self._deadline = math.inf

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
            self._deadline = min(self._deadline, time.monotonic() + _GRACE_S)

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
        self._child: _Process | None = None
        self._thread = threading.Thread(target=self._serve, name="jitscope-worker", daemon=True)
        self._thread.start()

    def submit(self, task: Callable[..., Any], *arguments: Any) -> Job:
        """Queues `task(*arguments, report)`. `report` sends progress, and is where it can stop."""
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
            ending = self._exchange(job, encode(request))
        except Exception as error:  # The queue must outlive any one job.
            self._stop()
            ending = Ending.of(error)
        job._finish(JobState(ending.status, result=ending.result, error=ending.error))

    def _exchange(self, job: Job, request: bytes) -> Ending:
        if self._child is None or not self._child.is_alive:
            self._stop()
            self._child = _Process()
        child = self._child
        child.send(request)
        while not self._closed.is_set() and time.monotonic() < job._deadline:
            if job._deadline < math.inf:
                child.send(CANCEL)
            try:
                data = child.answers.get(timeout=_POLL_S)
            except queue.Empty:
                continue
            if data is None:
                return Ending.of(_death(child.stop(_GRACE_S)))
            message = pickle.loads(data)
            if isinstance(message, Ending):
                return message
            job._progress.append(message)
        self._stop()
        return Ending("cancelled")

    def _stop(self) -> None:
        if self._child:
            self._child.stop()
        self._child = None


class _Process:
    """The worker's Python. `multiprocessing` would import the user's script again."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {serve.__module__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Ctrl-C is the parent's to handle: the first is for POSIX, the second for Windows.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        self.answers: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        """The messages from the process, and last None, when it has ended."""
        threading.Thread(target=self._read, daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def send(self, message: bytes) -> None:
        """A process that has died is reported by `answers`."""
        assert self._process.stdin
        with contextlib.suppress(OSError):
            send(self._process.stdin, message)

    def stop(self, patience_s: float = 0) -> int:
        """Ends the process, and gives its exit status."""
        assert self._process.stdin
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(patience_s)
        self._process.kill()
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        return self._process.wait()

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as stream, contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                self.answers.put(pickle.load(stream))
        self.answers.put(None)


def _death(code: int) -> JitscopeError:
    how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
    return JitscopeError(
        f"The worker process {how}, perhaps for lack of memory. "
        "Try again, in a fresh one, or use smaller inputs."
    )
