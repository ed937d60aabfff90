"""Writes graphs and outputs, whole or not at all."""

import contextlib
import io
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import text_format

from ..graph import Graph, JitscopeError, NDArray
from ..graph.text import to_text
from .files import GRAPH_SUFFIXES
from .tensorflow.serializing import graph_chunks, to_graphdef
from .tensorflow.wire import Chunks


def graph_bytes(graph: Graph, suffix: str = ".pb") -> bytes:
    """A binary GraphDef (`.pb`), a text one (`.pbtxt`) or the text form (`.graph`)."""
    return b"".join(_chunks(graph, suffix))


def write_graph(graph: Graph, path: Path) -> None:
    write_file(path, *_chunks(graph, path.suffix))


def _chunks(graph: Graph, suffix: str) -> Chunks:
    if graph.dialect != Graph.dialect:
        raise JitscopeError("HLO cannot be saved as a TensorFlow graph. Copy its own file.")
    match suffix.lower():
        case ".pb":
            return graph_chunks(graph)
        case ".pbtxt":
            return [text_format.MessageToString(to_graphdef(graph)).encode()]
        case ".graph":
            return [to_text(graph).encode()]
    raise JitscopeError(f"Cannot write a graph as '{suffix}'. Use {', '.join(GRAPH_SUFFIXES)}.")


def write_arrays(arrays: Mapping[str, NDArray], path: Path) -> None:
    """Writes an `.npz` that loads without pickle, and so holds only NumPy's own types.

    Strings become bytes of a fixed width, and bfloat16 and its kin float32, which loses nothing.
    """
    plain: dict[str, Any] = {
        key: value.astype(
            {"O": bytes, "V": np.float32}.get(value.dtype.kind, value.dtype), copy=False
        )
        for key, value in arrays.items()
    }
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **plain)
    write_file(path, buffer.getvalue())


def write_file(path: Path, *content: bytes | memoryview) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        file.writelines(content)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A place to write a file or a folder, which takes the place of `path` once it is whole."""
    path = path.resolve()
    try:
        with tempfile.TemporaryDirectory(".partial", f".{path.name}.", path.parent) as scratch:
            partial, previous = Path(scratch, "new"), Path(scratch, "previous")
            yield partial
            try:
                if partial.is_dir() and path.is_dir():
                    path.rename(previous)
                partial.replace(path)
            finally:
                if previous.exists() and not path.exists():  # Interrupted between the two.
                    previous.rename(path)
    except OSError as error:
        raise JitscopeError(
            f"Cannot write {path}: {error.strerror}. Choose another path."
        ) from None


def check_destination(path: Path, sources: Iterable[Path], is_folder: bool = False) -> None:
    """Refuses, before any work, a path that cannot be written or would overwrite an input."""
    kind = "folder" if is_folder else "file"
    if (path.exists() and path.is_dir() != is_folder) or not path.parent.is_dir():
        raise JitscopeError(f"Cannot write {path}: name a {kind} in a folder that exists.")
    for source in (source for source in sources if source.exists()):
        mine, theirs = path.resolve(), source.resolve()
        is_near = mine.is_relative_to(theirs) or theirs.is_relative_to(mine)
        if path.exists() and (is_near or path.samefile(source)):
            raise JitscopeError(f"{path} is an input. Write to another {kind}.")
