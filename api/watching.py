"""`jitscope.watch`: the command of that name, for a part of the running program."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .. import probe
from ..diagnosis.recording import ProgramVerdict, explain_recording
from ..formats.recording import read_recording
from ..formats.recording.writing import recording_into


@dataclass(frozen=True)
class Watch:
    folder: Path

    @property
    def verdict(self) -> ProgramVerdict:
        """The verdict on what has been recorded so far."""
        return explain_recording(read_recording(self.folder))


@contextlib.contextmanager
def watch(folder: str | os.PathLike[str] | None = None) -> Iterator[Watch]:
    """Records what this process traces and compiles inside a `with` block."""
    path = Path(tempfile.mkdtemp(prefix="jitscope-") if folder is None else folder).absolute()
    running = sys.modules.get(probe.ALIAS, probe)  # Under `jitscope watch`, one is in place.
    with recording_into(path) as ending:
        running.start(str(path))
        ending.status = 1
        try:
            yield Watch(path)
            ending.status = 0
        finally:
            running.stop(str(path))
