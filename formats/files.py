"""Reads files within the limits, and words what is wrong with one."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from google.protobuf.message import DecodeError

from ..graph import JitscopeError, limits

GRAPH_SUFFIXES = (".pb", ".pbtxt", ".graph")
HEAD_BYTES = 4096
"""Enough of a file to tell what it is."""
COPY_AGAIN = "Copy or export it again."
_LFS_POINTER = b"version https://git-lfs"


class FileError(JitscopeError):
    """An error whose message already names the file."""

    @staticmethod
    def about(path: Path | str, fault: str) -> "FileError":
        """The error whose `fault` goes on from the file's name, as in "is empty. Copy it
        again."."""
        return FileError(f"{path} {fault}")


class DamagedError(Exception):
    """Bytes that do not follow their format. `blaming` makes it a message."""


@contextlib.contextmanager
def blaming(path: Path | str) -> Iterator[None]:
    """Puts the file's name to any fault that is met while it is read."""
    try:
        yield
    except FileError:
        raise
    except JitscopeError as error:
        raise FileError(f"{path}: {error}") from None
    except (DamagedError, DecodeError, UnicodeDecodeError) as error:
        detail = f" ({error})" if isinstance(error, DamagedError) else ""
        raise FileError.about(path, f"is cut short or damaged{detail}. {COPY_AGAIN}") from None
    except OSError as error:
        fault = f"cannot be read: {error.strerror}. Check the path and its permissions."
        raise FileError.about(error.filename or path, fault) from None


def open_file(path: Path) -> BinaryIO:
    """Refuses what stands in for a file's content, or would never end."""
    if not path.exists():
        raise FileError(f"{path}: there is no such file. Check the path.")
    if not path.is_file():
        raise FileError.about(
            path, "is not a regular file. Save the graph to a file, and open that."
        )
    with path.open("rb") as file:
        refuse_stand_in(path, file.read(HEAD_BYTES))
    return path.open("rb")


def refuse_stand_in(path: Path | str, head: bytes) -> None:
    if not head:
        raise FileError.about(path, f"is empty. {COPY_AGAIN}")
    if head.startswith(_LFS_POINTER):
        raise FileError.about(
            path, "is a Git LFS pointer, not the file itself. Run `git lfs pull`."
        )


def read_bytes(path: Path) -> bytes:
    with open_file(path) as file:
        way_out = "Export the graph with its weights as variables."
        limits.require_size("it holds", path.stat().st_size, limits.MAX_FILE_BYTES, way_out)
        return file.read()


def read_text(path: Path) -> str:
    way_out = "Save it as binary."
    with io.TextIOWrapper(open_file(path), "utf-8-sig") as file:
        limits.require_size("its text is", path.stat().st_size, limits.MAX_TEXT_BYTES, way_out)
        try:
            return file.read()
        except UnicodeDecodeError:
            raise FileError.about(path, "is text, but not UTF-8. Save it as UTF-8.") from None


def children(folder: Path) -> list[Path]:
    """By name, without what file managers and version control leave behind."""
    return sorted(p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX")))


def child(folder: Path, name: str) -> Path | None:
    """The entry of that name, in upper or lower case. A name with folders in it finds nothing."""
    entries = list(folder.iterdir()) if folder.is_dir() else []
    alike = [path for path in entries if path.name.lower() == name.lower()]
    return min(alike, key=lambda path: (path.name != name, path.name), default=None)
