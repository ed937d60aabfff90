"""The files of a SavedModel, remembered so that a changed copy of it can be written."""

from __future__ import annotations

import dataclasses
import io
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ..files import FileError, blaming, child

_PARTS = ("variables", "assets", "assets.extra", "debug", "keras_metadata.pb")
"""What is copied. `fingerprint.pb` is optional, and would be wrong for a changed graph."""


@dataclass(frozen=True)
class _OnDisk:
    path: Path
    version: tuple[int, int]

    @staticmethod
    def of(path: Path) -> _OnDisk:
        status = path.stat()
        return _OnDisk(path.absolute(), (status.st_size, status.st_mtime_ns))


@dataclass(frozen=True, eq=False)
class Package:
    message: bytes
    """The serialised `SavedModel`."""
    files: Mapping[str, _OnDisk | bytes]
    """All the others, by their paths in the model's folder."""
    folder: Path | None
    """Where they lie, unless they are held in memory."""

    @staticmethod
    def of(folder: Path, message: Any) -> Package:
        return Package(message.SerializeToString(), dict(_files(folder)), folder.absolute())

    @property
    def size_in_bytes(self) -> int:
        held = (self.message, *self.files.values())
        return sum(len(content) for content in held if isinstance(content, bytes))

    def in_memory(self) -> Package:
        """The package for a model whose folder is temporary."""
        files = {}
        for name in self.files:
            self.copy(name, buffer := io.BytesIO())
            files[name] = buffer.getvalue()
        return dataclasses.replace(self, files=files, folder=None)

    def copy(self, name: str, target: IO[bytes]) -> None:
        source = self.files[name]
        if isinstance(source, bytes):
            target.write(source)
            return
        with blaming(source.path):
            if _OnDisk.of(source.path) != source:
                fault = "has changed since the model was opened. Open it again."
                raise FileError.about(source.path, fault)
            opened = source.path.open("rb")
        with opened:
            shutil.copyfileobj(opened, target)


def _files(folder: Path) -> Iterator[tuple[str, _OnDisk]]:
    for part in _PARTS:
        if found := child(folder, part):
            for path in filter(Path.is_file, (found, *sorted(found.rglob("*")))):
                yield Path(part, path.relative_to(found)).as_posix(), _OnDisk.of(path)
