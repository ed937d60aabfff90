"""The `jitscope` command, which Ctrl-C ends at any moment."""

import contextlib
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator, Sequence

_INTERRUPTED = 130
_GRACE_S = 1.0
"""How long an interrupted command has to take away what it was writing."""
_SHOW_CURSOR = b"\x1b[?25h\n"


def main(args: Sequence[str] | None = None) -> None:
    with _ended_by_ctrl_c():
        from .commands.group import dispatch  # The imports take long enough to be interrupted.

        dispatch(args)


@contextlib.contextmanager
def _ended_by_ctrl_c() -> Iterator[None]:
    """Ctrl-C unwinds the stack, and then exits with no traceback.

    Python runs no handler while XLA compiles or loops, so a thread hears of the signal too.
    """
    interrupted = threading.Event()

    def unwind(*_: object) -> None:
        interrupted.set()
        sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115  Libraries report the unwinding.
        raise SystemExit(_INTERRUPTED)

    heard, told = socket.socketpair()
    told.setblocking(False)
    threading.Thread(target=_exit_on_signal, args=(heard,), daemon=True).start()
    wakeup, handler = signal.set_wakeup_fd(told.fileno()), signal.signal(signal.SIGINT, unwind)
    try:
        yield
    finally:
        if interrupted.is_set():
            _exit()
        signal.signal(signal.SIGINT, handler)
        signal.set_wakeup_fd(wakeup)
        told.close()


def _exit_on_signal(heard: socket.socket) -> None:
    with heard:
        if bytes([signal.SIGINT]) in iter(lambda: heard.recv(1), b""):
            time.sleep(_GRACE_S)
            _exit()


def _exit() -> None:
    """Ends the process at once, and shows the cursor that a progress bar may have hidden."""
    if os.isatty(2):
        os.write(2, _SHOW_CURSOR)
    os._exit(_INTERRUPTED)
