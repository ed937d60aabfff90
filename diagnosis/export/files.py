"""Writes an export as a graph's file, or as a SavedModel's folder or zip."""

import io
from collections.abc import Iterable
from pathlib import Path

from ...formats import Model, Selection
from ...formats.files import GRAPH_SUFFIXES
from ...formats.saved_model.input_names import with_both_names
from ...formats.saved_model.writing import (
    Servable,
    check_folder,
    is_servable,
    write_folder,
    write_zip,
)
from ...formats.saving import check_destination, graph_bytes, replacing, write_graph
from ...graph import Graph, JitscopeError
from .encapsulation import encapsulated

_TEXT_FORM, _ZIP = ".graph", ".zip"


def is_saved_model_path(path: Path) -> bool:
    return path.suffix.lower() not in GRAPH_SUFFIXES


def check_target(path: Path, model: Model, selection: Selection, inputs: Iterable[Path]) -> None:
    """Refuses, before any work, a path that `save` could not or should not write."""
    is_folder = is_saved_model_path(path) and path.suffix.lower() != _ZIP
    if is_saved_model_path(path) and not is_servable(model, selection):
        raise _no_saved_model(path)
    check_destination(path, inputs, is_folder)
    if is_folder:
        check_folder(path, model)


def save(graph: Graph, path: Path) -> None:
    """Writes an export. Only the text form, which TensorFlow cannot read, keeps cluster labels."""
    if path.suffix.lower() == _TEXT_FORM:
        write_graph(graph, path)
    elif not is_saved_model_path(path):
        write_graph(with_both_names(encapsulated(graph)), path)
    elif not isinstance(graph := encapsulated(graph), Servable):
        raise _no_saved_model(path)
    elif path.suffix.lower() == _ZIP:
        with replacing(path) as partial:
            write_zip(graph, partial, path.stem)
    else:
        write_folder(graph, path)


def download(graph: Graph, stem: str) -> tuple[bytes, str]:
    """The content and the name of a zipped SavedModel if it can be one, or else of a GraphDef."""
    if isinstance(flat := encapsulated(graph), Servable):
        write_zip(flat, buffer := io.BytesIO(), stem)
        return buffer.getvalue(), stem + _ZIP
    return graph_bytes(with_both_names(flat)), f"{stem}.pb"


def _no_saved_model(path: Path) -> JitscopeError:
    return JitscopeError(
        f"Cannot write {path}: a folder or a zip is a SavedModel, and only a whole signature of "
        f"a SavedModel can be saved as one. End the name in {', '.join(GRAPH_SUFFIXES)}."
    )
