"""Reads a recording's folder: a header, a file of events for each process, and graphs."""

import dataclasses
import functools
import json
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

from ..files import FileError, blaming, children, read_bytes, read_text
from ..hlo import read_xla_dump
from .records import (
    HEADER_FILE,
    VERSION,
    BlindSpot,
    Framework,
    Header,
    Occurrence,
    ProcessStart,
    Quotation,
    Recording,
    SavedGraph,
)

T = TypeVar("T")

HEARTBEAT_S = 2
"""How often a recorder touches the header, by which a reader knows that it is still at work."""


def is_recording(path: Path) -> bool:
    return (path / HEADER_FILE).is_file()


def read_recording(folder: Path) -> Recording:
    """All that has been written so far."""
    header = read_header(folder)
    with blaming(folder):
        files = {path.name: path for path in children(folder)}
        journals = [path for path in files.values() if path.suffix == ".jsonl"]
        records = [record for path in journals for record in _read_events(path)]
        is_running = is_being_written(folder, header)
        named = {r.module.partition("/")[0] for r in records if isinstance(r, Occurrence)}
        folders = (path for name, path in files.items() if name in named and path.is_dir())
        dumps = {path.name: read_xla_dump(path, children(path)) for path in folders}

    def of(kind: type[T]) -> list[T]:
        return [record for record in records if isinstance(record, kind)]

    occurrences = sorted(of(Occurrence), key=lambda item: item.time)
    last = max((item.time + item.seconds for item in occurrences), default=header.started)
    graphs = (graph for graph in of(SavedGraph) if f"{graph.trace}.pb" in files)
    return Recording(
        folder.absolute().name,
        header,
        is_running,
        max(last, time.time() if is_running else header.ended or last) - header.started,
        len(journals),
        list(dict.fromkeys(of(Framework))),
        list(dict.fromkeys(of(BlindSpot))),
        occurrences,
        {(q.file, n): text for q in of(Quotation) for n, text in enumerate(q.lines, q.first)},
        {graph.trace: (graph, read_bytes(files[f"{graph.trace}.pb"])) for graph in graphs},
        folder.absolute(),
        dumps=dumps,
    )


def is_being_written(folder: Path, header: Header) -> bool:
    age = time.time() - (folder / HEADER_FILE).stat().st_mtime
    return header.ended is None and age < 3 * HEARTBEAT_S


def read_header(folder: Path) -> Header:
    path = folder / HEADER_FILE
    with blaming(path):
        text = read_text(path)
    version = re.search(r'"version":\s*(\d+)', text)
    if version and int(version[1]) > VERSION:
        raise FileError.about(folder, "was recorded by a later jitscope. Upgrade to open it.")
    header: Header = _parsed(Header, text, f"{path}")
    return header


def _read_events(path: Path) -> Iterator[object]:
    """A last line that is not whole is still being written, or was cut off by a crash."""
    *lines, last = path.read_text(encoding="utf-8-sig").split("\n")
    for number, line in enumerate([*lines, last], start=1):
        if not line.strip():
            continue
        try:
            record = _parsed(_event_type(), line, f"{path}, line {number},")
        except FileError:
            if number <= len(lines):
                raise
            return
        is_occurrence = isinstance(record, Occurrence)
        yield dataclasses.replace(record, process=path.stem) if is_occurrence else record


@functools.cache
def _event_type() -> Any:
    import pydantic

    kinds = Occurrence | Framework | BlindSpot | Quotation | SavedGraph | ProcessStart
    return Annotated[kinds, pydantic.Field(discriminator="event")]


@functools.cache
def _validator(kind: Any) -> Any:
    import pydantic

    return pydantic.TypeAdapter(kind)


def _parsed(kind: Any, text: str, where: str) -> Any:
    try:
        return _validator(kind).validate_python(json.loads(text))
    except (ValueError, RecursionError):
        raise FileError.about(where, "is damaged. Copy the recording again.") from None
