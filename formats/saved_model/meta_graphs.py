"""Reads a `MetaGraphDef`, alone or as one of a SavedModel's."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from ...graph import JitscopeError, TensorRef
from ...graph.node import SourceLine
from ...graph.wording import listed
from ..files import child, read_bytes
from ..model import Model, Signature
from ..tensorflow.debug_info import read_source_lines, with_source_lines
from ..tensorflow.graphdef import from_graphdef
from ..tensorflow.messages import AssetFileDef, GraphDebugInfo
from .checkpoints import find_index, latest_prefix
from .packages import Package
from .restoring import restore

_SERVING_TAG = "serve"
_INTERNAL_SIGNATURES = "__saved_model_"
_INIT_OP = "__saved_model_init_op"


def read_saved_model(path: Path, label: str, message: Any, tags: Collection[str] | None) -> Model:
    """The model in the `saved_model.pb` at `path`."""
    by_tags = {frozenset(m.meta_info_def.tags): m for m in reversed(message.meta_graphs)}
    if not by_tags:
        raise JitscopeError("the SavedModel has no graph. Export it again.")
    offer = listed(sorted(map(_spell, by_tags)))
    if tags is None:
        chosen = min(by_tags, key=lambda each: (_SERVING_TAG not in each, len(each), _spell(each)))
    elif (chosen := frozenset(tags)) not in by_tags:
        raise JitscopeError(f"no graph has the tags '{_spell(chosen)}'. Choose from {offer}.")
    notes = []
    if tags is None and len(by_tags) > 1:
        how = "Add #TAGS to its path for another."
        notes.append(f"It has graphs tagged {offer}, and this is '{_spell(chosen)}'. {how}")
    folder = child(path.parent, "variables")
    index = find_index(folder, "variables") if folder else None
    is_standard = path.stem.lower() == "saved_model"
    name = path.absolute().parent.name if is_standard else path.name
    model = read_meta_graph(name, label, by_tags[chosen], index, notes)
    graph = with_source_lines(model.graph, _saved_source_lines(path.parent))
    return dataclasses.replace(model, graph=graph, package=Package.of(path.parent, message))


def _saved_source_lines(folder: Path) -> Mapping[str, SourceLine | None]:
    """The lines that `save_debug_info=True` keeps. A model runs without them, so a damaged file
    of them is passed over."""
    path = folder / "debug" / "saved_model_debug_info.pb"
    try:
        return (
            read_source_lines(GraphDebugInfo.FromString(read_bytes(path))) if path.is_file() else {}
        )
    except DecodeError:
        return {}


def checkpoint_beside(path: Path) -> tuple[Path | None, list[str]]:
    """The index of the file's own checkpoint, or else of its folder's latest, with a note."""
    if index := find_index(path.parent, path.stem):
        return index, []
    prefix = latest_prefix(path.parent)
    if prefix and (index := find_index(path.parent, prefix)):
        return index, [f"Its variables come from {prefix}, the latest checkpoint in its folder."]
    return None, []


def read_meta_graph(
    name: str, label: str, message: Any, index: Path | None, notes: list[str]
) -> Model:
    graph = from_graphdef(message.graph_def, message.meta_info_def.stripped_op_list.op)
    variables, lacking = restore(graph, index, message.saver_def.restore_op_name)
    signatures = {
        key: Signature(dict(_tensors(signature.inputs)), dict(_tensors(signature.outputs)))
        for key, signature in sorted(message.signature_def.items())
        if not key.startswith(_INTERNAL_SIGNATURES)
    }
    tags = tuple(message.meta_info_def.tags)
    model = Model(name, label, graph, signatures, variables, notes=(*notes, *lacking), tags=tags)
    return dataclasses.replace(model, init_op=_init_op(message), asset_names=_assets(message))


def _init_op(message: Any) -> str:
    """TensorFlow 2 names it in a signature, and TensorFlow 1 in a collection."""
    if _INIT_OP in message.signature_def:
        return TensorRef.parse(message.signature_def[_INIT_OP].outputs[_INIT_OP].name).node
    known = (
        key for key in ("saved_model_main_op", "legacy_init_op") if key in message.collection_def
    )
    names = (name for key in known for name in message.collection_def[key].node_list.value)
    return TensorRef.parse(next(names, "")).node


def _assets(message: Any) -> dict[str, str]:
    assets = list(message.asset_file_def)
    if not assets and "saved_model_assets" in message.collection_def:
        packed = message.collection_def["saved_model_assets"].any_list.value
        assets = [AssetFileDef.FromString(item.value) for item in packed]
    return {asset.tensor_info.name: asset.filename for asset in assets}


def _spell(tags: Collection[str]) -> str:
    return ",".join(sorted(tags))


def _tensors(infos: Mapping[str, Any]) -> Iterator[tuple[str, TensorRef]]:
    """A sparse or ragged tensor gives one entry for each of its parts."""
    for name, info in sorted(infos.items()):
        match info.WhichOneof("encoding"):
            case "name":
                yield name, TensorRef.parse(info.name)
            case "coo_sparse":
                for part in ("indices", "values", "dense_shape"):
                    tensor = getattr(info.coo_sparse, f"{part}_tensor_name")
                    yield f"{name}/{part}", TensorRef.parse(tensor)
            case "composite_tensor":
                parts = enumerate(info.composite_tensor.components)
                yield from _tensors({f"{name}/{position}": part for position, part in parts})
