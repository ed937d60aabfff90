"""Writes graphs and outputs, whole or not at all."""

import io
import secrets
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import text_format

from ..graph import Graph, JitscopeError, NDArray
from ..graph.text import to_text
from .files import GRAPH_SUFFIXES
from .graphdef import to_graphdef


def graph_bytes(graph: Graph, suffix: str = ".pb") -> bytes:
    """A binary GraphDef (`.pb`), a text one (`.pbtxt`) or the text form (`.graph`)."""
    match suffix.lower():
        case ".pb":
            return bytes(to_graphdef(graph).SerializeToString(deterministic=True))
        case ".pbtxt":
            return text_format.MessageToString(to_graphdef(graph)).encode()
        case ".graph":
            return to_text(graph).encode()
    raise JitscopeError(f"Cannot write a graph as '{suffix}'. Use {', '.join(GRAPH_SUFFIXES)}.")


def write_graph(graph: Graph, path: Path) -> None:
    write_file(path, graph_bytes(graph, path.suffix))


def write_arrays(arrays: Mapping[str, NDArray], path: Path) -> None:
    """As an `.npz` that loads without pickle, so strings are stored as bytes of a fixed width."""
    plain: dict[str, Any] = {
        key: value.astype(bytes) if value.dtype.kind == "O" else value
        for key, value in arrays.items()
    }
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **plain)
    write_file(path, buffer.getvalue())


def write_file(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise JitscopeError(
            f"Cannot write {path}: {error.strerror}. Choose another path."
        ) from None


def check_destination(path: Path, sources: Iterable[Path]) -> None:
    """Refuses, before any work, a path that cannot be written or would overwrite an input."""
    if path.is_dir() or not path.parent.is_dir():
        raise JitscopeError(f"Cannot write {path}: name a file in a folder that exists.")
    existing = [source for source in sources if source.exists()] if path.exists() else []
    for source in existing:
        if path.samefile(source) or path.resolve().is_relative_to(source.resolve()):
            raise JitscopeError(f"{path} is an input. Write to another file.")
