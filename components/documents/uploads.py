"""Turns the files that a browser sends into a model and a workload."""

import base64
import io
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ...formats import Model, load_any, read_feeds
from ...formats.recording import Recording
from ...graph import JitscopeError, NDArray, limits
from .access import opens_paths

MAX_UPLOAD_BYTES = 160 << 20
"""Of all files together. They travel as base64 in JSON, and 200 MiB crash a Chromium tab."""
LIMITED: dict[str, Any] = {"data-upload-limit": MAX_UPLOAD_BYTES}
"""The attribute of an element around a `dcc.Upload`, by which `assets/uploads.js` guards it."""


@dataclass(frozen=True)
class Upload:
    name: str
    """The file's name, with its folders if it came in one."""
    content: bytes

    @staticmethod
    def decode(name: str, data_url: str) -> "Upload":
        return Upload(name, base64.b64decode(data_url.partition(",")[2]))

    @property
    def is_workload(self) -> bool:
        path = PurePosixPath(self.name)
        return path.suffix.lower() == ".npz" and len(path.parts) == 1

    def feeds(self) -> dict[str, NDArray]:
        return read_feeds(io.BytesIO(self.content), self.name)


def require_uploadable(name: str, count: int, size: int) -> None:
    """`name` is that of the first of the files."""
    subject = f"{name} is too large to upload. It holds"
    if count > 1:
        subject = f"These {count:,} files are too large to upload. They hold"
    way_out = (
        "Press Open, and type the path instead."
        if opens_paths()
        else "This server opens no paths for visitors, so start jitscope on the path instead."
    )
    limits.require_size(subject, size, MAX_UPLOAD_BYTES, way_out)


def read_workload(uploads: Sequence[Upload]) -> dict[str, NDArray] | None:
    """The `.npz` among the files, if there is one. One inside a folder comes with the model."""
    workloads = [upload for upload in uploads if upload.is_workload]
    if len(workloads) > 1:
        names = " and ".join(upload.name for upload in workloads)
        raise JitscopeError(f"{names} are all workloads. Choose one.")
    return workloads[0].feeds() if workloads else None


def read_model(uploads: Sequence[Upload]) -> Model | Recording | None:
    """Loads the other files: one file, one folder, or several files as if they were a folder."""
    files = [upload for upload in uploads if not upload.is_workload]
    if not files:
        return None
    with tempfile.TemporaryDirectory(prefix="jitscope-") as scratch:
        folder = Path(scratch).resolve() / "upload"
        for upload in files:
            _save(upload, folder)
        first, *others = folder.iterdir()
        try:
            return load_any(folder if others else first).in_memory()
        except JitscopeError as error:
            # The user knows the files by their own names.
            message = str(error).replace(f"{folder}{os.sep}", "").replace(str(folder), "The upload")
            raise JitscopeError(message) from None


def _save(upload: Upload, folder: Path) -> None:
    path = Path(os.path.normpath(folder / upload.name.lstrip("/")))
    try:
        if folder not in path.parents:
            raise ValueError("it leads out of its folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(upload.content)
    except (OSError, ValueError) as error:
        fault = getattr(error, "strerror", None) or error
        raise JitscopeError(f"Cannot take the file '{upload.name}': {fault}. Rename it.") from None
