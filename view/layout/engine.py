"""Runs Graphviz in another process, because it holds the GIL and cannot be interrupted."""

import atexit
import contextlib
import json
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from ...graph import JitscopeError


class Engine:
    def __init__(self) -> None:
        self._process: subprocess.Popen[str] | None = None
        self._is_ready = False
        self._lock = threading.RLock()
        atexit.register(self.stop)

    def start(self) -> subprocess.Popen[str]:
        """Returns at once, so that the worker starts up while the caller does something else."""
        with self._lock:
            if self._process and self._process.poll() is not None:
                self.stop()
            if self._process is None:
                self._is_ready = False
                self._process = subprocess.Popen(
                    [sys.executable, "-P", Path(__file__).with_name("worker.py")],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,  # Graphviz warns of fonts that we never use.
                    text=True,
                )
            return self._process

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(OSError), process:  # On Windows a broken pipe is EINVAL.
                process.kill()

    def run(self, dot: str, seconds: float) -> Any:
        """Graphviz's `json0` output; None if it crashed or missed the deadline."""
        with self._lock:
            process = self.start()
            assert process.stdin and process.stdout
            self._is_ready = self._is_ready or bool(process.stdout.readline())
            if not self._is_ready:
                raise JitscopeError("Graphviz did not start. Run: pip install pygraphviz")
            deadline = threading.Timer(seconds, process.kill)
            deadline.start()
            try:
                print(dot, file=process.stdin, flush=True)
                return json.loads(process.stdout.readline())
            except (OSError, json.JSONDecodeError):
                self.stop()
                return None
            finally:
                deadline.cancel()


engine = Engine()
