"""The `.npz` files that come with a graph, in its folder or its zip."""

from __future__ import annotations

import dataclasses
import io
import itertools
import os
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...graph import NDArray, limits
from ..archives import ZIP_FAULTS
from .feeds import read_feeds

MOST_FILES = 20
"""More than this is a data set, and none of them is looked into."""

_KEY = re.compile(r"\d+/.+")
_MODELS_OWN = ("assets", "assets.extra", "variables")


@dataclass(frozen=True)
class WorkloadFile:
    name: str
    """Its path inside the folder or the zip."""
    content: Path | bytes | None = None
    """None unless its keys are those of a workload. It is read only when it is wanted."""

    def in_memory(self) -> WorkloadFile:
        if isinstance(self.content, Path):
            return dataclasses.replace(self, content=self.content.read_bytes())
        return self

    def feeds(self) -> dict[str, NDArray]:
        content = self.content or b""
        return read_feeds(content if isinstance(content, Path) else io.BytesIO(content), self.name)


def find_workload_files(root: Path) -> tuple[WorkloadFile, ...]:
    files = itertools.islice(_files(root), limits.MAX_FILES)
    paths = sorted(path for path in files if is_npz(path) and path.is_file())
    return tuple(
        WorkloadFile(
            path.relative_to(root).as_posix(),
            path.absolute() if len(paths) <= MOST_FILES and _may_be_workload(path) else None,
        )
        for path in paths
    )


def is_npz(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


def _files(root: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(root):
        is_saved_model = any(name.lower().startswith("saved_model.pb") for name in names)
        passed_over = ("__macosx", *(_MODELS_OWN if is_saved_model else ()))
        inner[:] = (name for name in inner if name[0] != "." and name.lower() not in passed_over)
        yield from (Path(folder, name) for name in names if name[0] != ".")


def _may_be_workload(path: Path) -> bool:
    """A damaged file may be one, and reading it says what is wrong."""
    try:
        with zipfile.ZipFile(path) as archive:
            return any(map(_KEY.fullmatch, archive.namelist()))
    except (*ZIP_FAULTS, ValueError, OSError):
        return True
