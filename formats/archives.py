"""Unpacks a zip within the limits, and never outside its folder."""

import contextlib
import lzma
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath

from ..graph import JitscopeError, limits
from .detect import KERAS, PYTORCH
from .files import DamagedError, FileError, blaming

ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError)
_ENCRYPTED = 0x1


def check_archive(archive: zipfile.ZipFile, name: Path | str) -> None:
    """The stated sizes can be trusted, since `zipfile` reads no further than they say."""
    entries = archive.infolist()
    if len(entries) > limits.MAX_FILES:
        fault = f"holds {len(entries):,} files, over the limit of {limits.MAX_FILES:,}."
        raise FileError.about(name, f"{fault} Pack only what is needed.")
    with blaming(Path(name)):
        size = sum(entry.file_size for entry in entries)
        limits.require_size("it unpacks to", size, limits.MAX_UNPACKED_BYTES, "Pack less into it.")
    if any(entry.flag_bits & _ENCRYPTED for entry in entries):
        raise FileError.about(name, "is encrypted. Unpack it yourself, and open what it holds.")


@contextlib.contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """A temporary folder with the zip's files. An error names them as if the zip were a folder."""
    with tempfile.TemporaryDirectory(prefix="jitscope-") as scratch:
        folder = Path(scratch) / path.name
        folder.mkdir()
        with _opened(path) as archive:
            check_archive(archive, path)
            for entry in archive.infolist():
                entry.filename = _safe_name(entry)
            archive.extractall(folder, archive.infolist())
        try:
            yield folder
        except FileError as error:
            raise FileError(str(error).replace(str(folder), str(path))) from None


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (*ZIP_FAULTS, ValueError, OSError):
        raise DamagedError("it cannot be unpacked") from None


def refuse_foreign_zip(path: Path) -> None:
    with _opened(path) as archive:
        names = archive.namelist()
    if {"config.json", "metadata.json"} <= set(names):
        raise FileError.about(path, KERAS)
    if any(name.endswith("/data.pkl") for name in names):
        raise FileError.about(path, PYTORCH)
    if names and all(name.endswith(".npy") for name in names):
        fault = "holds NumPy arrays, not a graph. Open a graph, and give this as its workload."
        raise FileError.about(path, fault)


def _safe_name(entry: zipfile.ZipInfo) -> str:
    name = entry.filename.replace("\\", "/")
    if stat.S_ISLNK(entry.external_attr >> 16):
        raise JitscopeError(f"'{name}' in it is a link. Pack the file itself.")
    if PureWindowsPath(name).anchor or ".." in PurePosixPath(name).parts:
        raise JitscopeError(f"'{name}' in it leads out of its folder. Pack the model again.")
    return name
