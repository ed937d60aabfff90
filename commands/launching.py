"""Runs a command with the probe in each of its Python processes, and otherwise as a shell would."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from .. import probe
from ..formats.recording.writing import recording_into
from ..graph import JitscopeError
from ..probe import c_stderr, startup, tensorflow_log, xla_dumps

_PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2")
_GROUP_SIGNAL_S = 0.05


def watch_command(command: Sequence[str], folder: Path, xla: bool = False) -> int:
    """The command's exit status, or minus the signal that ended it."""
    paths = [str(Path(startup.__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    added = {"PYTHONPATH": os.pathsep.join(paths), probe.FOLDER_VARIABLE: str(folder.absolute())}
    added |= {xla_dumps.VARIABLE: "1"} if xla else {}
    with recording_into(folder, command) as ending:
        children: list[subprocess.Popen[bytes]] = []
        with _passing_signals_to(children):
            try:
                children.append(subprocess.Popen(command, env=os.environ | added, close_fds=False))
            except OSError as error:
                raise JitscopeError(f"Cannot run '{command[0]}': {error.strerror}.") from None
            ending.status = children[0].wait()
        _print_last_words(folder)
    return ending.status


def require_program(name: str) -> None:
    if shutil.which(name) is None:
        is_script = name.endswith(".py") and Path(name).is_file()
        way_out = f"Write: jitscope watch -- python {name}" if is_script else "Check its name."
        raise JitscopeError(f"There is no command '{name}' to watch. {way_out}")


@contextlib.contextmanager
def _passing_signals_to(children: Sequence[subprocess.Popen[bytes]]) -> Iterator[None]:
    """A signal for the whole group, such as Ctrl-C, has reached the command already.

    An idle process in the group shows which kind has come: it dies of that kind alone.
    """
    if sys.platform == "win32":
        yield
        return
    witness = _idle_process()

    def pass_on(number: int, _: object) -> None:
        nonlocal witness
        try:
            witness.wait(_GROUP_SIGNAL_S)
            witness = _idle_process()
        except subprocess.TimeoutExpired:
            for child in children:
                child.send_signal(number)

    numbers = [getattr(signal, name) for name in _PASSED_ON]
    heeded = [number for number in numbers if signal.getsignal(number) is not signal.SIG_IGN]
    wakeup, handlers = signal.set_wakeup_fd(-1), [signal.signal(n, pass_on) for n in heeded]
    try:
        yield
    finally:
        for number, handler in zip(heeded, handlers, strict=True):
            signal.signal(number, handler)
        signal.set_wakeup_fd(wakeup)
        witness.communicate()


def _idle_process() -> subprocess.Popen[bytes]:
    quiet = subprocess.DEVNULL
    command = ["/bin/sh", "-c", "ulimit -c 0; read line"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)


def _print_last_words(folder: Path) -> None:
    """Prints what C code wrote too late for the probe to pass on, such as the cause of a crash."""
    for path in folder.glob(f".*{c_stderr.SUFFIX}"):
        sieve = tensorflow_log.Sieve(os.environ, lambda _: None)
        sys.stderr.buffer.write(sieve(path.read_bytes().lstrip(b"\0")))
        sys.stderr.flush()
        path.unlink()
