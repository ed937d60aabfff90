"""Writes each event as it happens, as one line of JSON. `formats/recording` reads them."""

from __future__ import annotations

import contextlib
import itertools
import json
import linecache
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

Record = dict[str, Any]

_LINES_AROUND = 2
_LONGEST_LINE = 200


class Journal:
    """The open recordings of this process. Every event goes to each of them."""

    def __init__(self) -> None:
        self._written: dict[str, set[object]] = {}
        """By folder: the keys of the things that it needs only once, and has."""
        self._standing: list[Record] = []
        self._numbers = itertools.count()
        self.before_closing: list[Callable[[], None]] = []
        self._name_process()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._name_process)

    def _name_process(self) -> None:
        self.process = f"{os.getpid()}-{os.urandom(2).hex()}"

    @property
    def is_open(self) -> bool:
        return bool(self._written)

    @property
    def folders(self) -> list[str]:
        return list(self._written)

    def open(self, folder: str) -> None:
        self._written[folder] = set()
        for record in ({"event": "process"}, *self._standing):
            self._append(folder, record)

    def close(self, folder: str) -> None:
        for flush in self.before_closing:
            flush()
        del self._written[folder]

    def new_id(self) -> str:
        return f"{self.process}.{next(self._numbers)}"

    def write(self, event: str, **fields: Any) -> None:
        for place in (fields.get("place"), fields.get("function", {}).get("defined")):
            if place:
                self.quote(place["file"], place["line"])
        for folder in self.folders:
            self._append(folder, {"event": event, **fields})

    def state(self, event: str, **fields: Any) -> None:
        """Writes a fact about this process once, also to recordings that are opened later."""
        record = {"event": event, **fields}
        if record not in self._standing:
            self._standing.append(record)
            self.write(event, **fields)

    def unseen(self, text: str, counts: bool = False) -> None:
        """Notes a blind spot. With `counts`, compilations may be missing, and not only details."""
        self.state("unseen", text=text, counts=counts)

    @contextlib.contextmanager
    def guarding(self, what: str, counts: bool = False) -> Iterator[None]:
        """A hook that fails is a blind spot, and never an error of the watched program."""
        try:
            yield
        except Exception as error:
            self.unseen(f"{what} could not be read ({type(error).__name__}).", counts)

    def lacking(self, key: object) -> list[str]:
        """The folders that have not been given the thing with this key. From now on they have."""
        folders = [folder for folder, keys in list(self._written.items()) if key not in keys]
        for folder in folders:
            self._written[folder].add(key)
        return folders

    def quote(self, file: str, line: int) -> None:
        """Writes the code around a line, since the file may have changed when it is looked at."""
        for folder in self.lacking((file, line)):
            first = max(1, line - _LINES_AROUND)
            lines = linecache.getlines(file)[first - 1 : line + _LINES_AROUND]
            texts = [text.rstrip()[:_LONGEST_LINE] for text in lines]
            self._append(folder, {"event": "code", "file": file, "first": first, "lines": texts})

    def _append(self, folder: str, record: Record) -> None:
        """The file is opened anew each time, since a program may close any descriptor."""
        line = json.dumps({"time": time.time(), **record}, separators=(",", ":")) + "\n"
        try:
            with open(os.path.join(folder, f"{self.process}.jsonl"), "ab", buffering=0) as file:
                file.write(line.encode())
        except OSError as error:
            if folder in self.lacking("a complaint"):
                print(f"jitscope cannot record to {folder}: {error.strerror}.", file=sys.stderr)


journal = Journal()
