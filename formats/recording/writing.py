"""Makes a recording's folder and keeps its header. The probe writes the rest."""

import contextlib
import dataclasses
import json
import os
import re
import shutil
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...graph import JitscopeError
from ..files import children
from ..saving import write_file
from .reading import HEARTBEAT_S, is_being_written, is_recording, read_header
from .records import HEADER_FILE, VERSION, Header

_OWN_FILE = re.compile(r"\.?\d+-[0-9a-f]{4}\.(jsonl|stderr|xla|\d+\.pb)")


@dataclasses.dataclass
class ExitStatus:
    status: int | None = None


@contextlib.contextmanager
def recording_into(folder: Path, command: Sequence[str] = ()) -> Iterator[ExitStatus]:
    """Makes the folder, or takes an earlier recording out of it, and keeps the header current."""
    _prepare(folder)
    header, ending, over = (
        Header(VERSION, time.time(), tuple(command)),
        ExitStatus(),
        threading.Event(),
    )

    def write(header: Header) -> None:
        write_file(folder / HEADER_FILE, json.dumps(dataclasses.asdict(header)).encode())

    def beat() -> None:
        while not over.wait(HEARTBEAT_S):
            with contextlib.suppress(OSError):
                os.utime(folder / HEADER_FILE)

    write(header)
    threading.Thread(target=beat, daemon=True).start()
    try:
        yield ending
    finally:
        over.set()
        with contextlib.suppress(JitscopeError):  # The program may have removed the folder.
            write(dataclasses.replace(header, ended=time.time(), status=ending.status))


def _prepare(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if children(folder) and not is_recording(folder):
            raise JitscopeError(f"{folder} holds other files. Record into a new or empty folder.")
        if is_recording(folder) and is_being_written(folder, read_header(folder)):
            raise JitscopeError(f"Another program is recording into {folder}. Choose another.")
        for path in (path for path in folder.iterdir() if _OWN_FILE.fullmatch(path.name)):
            shutil.rmtree(path) if path.suffix == ".xla" else path.unlink()
    except OSError as error:
        raise JitscopeError(f"Cannot record into {folder}: {error.strerror}.") from None
