"""Writes a SavedModel again, as a folder or a zip, with one signature's computation replaced."""

import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import IO

from ...graph import Graph, JitscopeError
from ..files import child
from ..model import Model
from ..saving import check_destination, replacing
from ..tensorflow.messages import SavedModel
from ..workloads.programs import Selection, choose_signature
from .splicing import splice

_MESSAGE_FILE = "saved_model.pb"


@dataclass(frozen=True, eq=False)
class Servable(Graph):
    """A graph that computes a signature of a SavedModel, and can be saved in its place."""

    model: Model = field(kw_only=True, repr=False)
    signature: str = field(kw_only=True)


def is_servable(model: Model, selection: Selection) -> bool:
    return bool(model.package and model.signatures and not selection.fetches)


def servable(graph: Graph, model: Model, selection: Selection) -> Graph:
    """The graph, tied to the signature that it computes, if it computes one."""
    signature = choose_signature(model, selection.signature)
    if signature is None or not is_servable(model, selection):
        return graph
    own = {item.name: getattr(graph, item.name) for item in fields(Graph)}
    return Servable(**own, model=model, signature=signature)


def check_folder(path: Path, model: Model) -> None:
    """Refuses a folder whose content would be lost, unless that is another SavedModel."""
    source = model.package.folder if model.package else None
    check_destination(path, [source] if source else [], is_folder=True)
    is_model = child(path, _MESSAGE_FILE) or child(path, f"{_MESSAGE_FILE}txt")
    if path.exists() and any(path.iterdir()) and not is_model:
        raise JitscopeError(f"{path} holds other files. Name a new or an empty folder.")


def write_folder(graph: Servable, path: Path) -> None:
    check_folder(path, graph.model)
    with replacing(path) as folder:

        def create(name: str) -> IO[bytes]:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            return (folder / name).open("wb")

        _write(graph, create)


def write_zip(graph: Servable, target: Path | IO[bytes], folder: str) -> None:
    """Unpacking it gives one folder of the given name."""
    with zipfile.ZipFile(target, "w") as archive:
        _write(graph, lambda name: archive.open(f"{folder}/{name}", "w", force_zip64=True))


def _write(graph: Servable, create: Callable[[str], IO[bytes]]) -> None:
    model, package = graph.model, graph.model.package
    assert package
    if len(graph.outputs) != len(model.signatures[graph.signature].outputs):
        raise JitscopeError(
            f"The graph no longer gives the outputs of '{graph.signature}'. Write a .pb file."
        )
    message = SavedModel.FromString(package.message)
    meta_graph = next(m for m in message.meta_graphs if tuple(m.meta_info_def.tags) == model.tags)
    splice(meta_graph, model, graph.signature, graph)
    with create(_MESSAGE_FILE) as file:
        file.write(message.SerializeToString(deterministic=True))
    for name in package.files:
        with create(name) as file:
            package.copy(name, file)
