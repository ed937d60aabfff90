"""Takes over C's `stderr` stream, through which TensorFlow logs.

Descriptor 2 and `sys.stderr` are left alone, so a terminal stays a terminal. The stream is pointed
at a file, since a pipe would block a thread that logs while it holds the GIL. For that reason no
lock of C's is taken either. What has been passed on is overwritten with zeros, so that a crash's
last words can be told from it afterwards.
"""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import os
import sys
import threading
import time
from collections.abc import Callable

from .journal import journal

SUFFIX = ".stderr"
_POLL_S = 0.1
_FREE_THE_SPACE = 3
"""`FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE`"""


class Tap:
    """Hands all that C code prints to `sift`, and what that returns to descriptor 2."""

    def __init__(self, sift: Callable[[bytes], bytes]) -> None:
        self._sift, self._folder = sift, journal.folders[0]
        self._libc = ctypes.CDLL(None)
        self._libc.fdopen.restype = ctypes.c_void_p
        symbol = "__stderrp" if sys.platform == "darwin" else "stderr"
        self._pointer = ctypes.c_void_p.in_dll(self._libc, symbol)
        self._original = self._pointer.value
        self._open()
        atexit.register(self._close)
        os.register_at_fork(after_in_child=self._reopen)

    def _open(self) -> None:
        self._lock = threading.RLock()
        self._path = os.path.join(self._folder, f".{journal.process}{SUFFIX}")
        appending = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        self._file, self._offset, self._size = os.open(self._path, os.O_RDWR), 0, 0
        self._stream = ctypes.c_void_p(self._libc.fdopen(appending, b"a"))
        self._libc.setbuf(self._stream, None)
        self._pointer.value = self._stream.value
        threading.Thread(target=self._poll, name="jitscope", daemon=True).start()

    def _reopen(self) -> None:
        with journal.guarding("The log of a forked process", counts=True):
            self._open()

    def drain(self) -> None:
        with self._lock, journal.guarding("TensorFlow's log", counts=True):
            size, earlier_size = os.fstat(self._file).st_size, self._size
            if size == self._offset:
                return
            content, self._size = os.pread(self._file, size - self._offset, self._offset), size
            if size != earlier_size:  # A line may be half written. A prompt goes out next time.
                content = content[: content.rfind(b"\n") + 1]
            self._offset += os.pwrite(self._file, bytes(len(content)), self._offset)
            if sys.platform == "linux":
                start, length = ctypes.c_int64(0), ctypes.c_int64(self._offset)
                self._libc.fallocate(self._file, _FREE_THE_SPACE, start, length)
            shown = self._sift(content)
            with contextlib.suppress(OSError), open(2, "wb", closefd=False) as stderr:
                stderr.write(shown)

    def _poll(self) -> None:
        while True:
            time.sleep(_POLL_S)
            self.drain()

    def _close(self) -> None:
        """Under `jitscope watch` the stream stays, and that command passes on the rest."""
        self.drain()
        if not __name__.startswith("_"):
            self._pointer.value = self._original
            with contextlib.suppress(OSError):
                os.remove(self._path)
