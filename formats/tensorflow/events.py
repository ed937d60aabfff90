"""Finds the graph in TensorBoard's event files."""

import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...graph import limits
from ..files import COPY_AGAIN, DamagedError, FileError, blaming, open_file
from ..model import Model
from .graphdef import count_nodes, from_graphdef
from .messages import Event, GraphDef, MetaGraphDef, RunMetadata
from .wire import checksum

_HEADER = struct.Struct("<QI")
"""A record's length, and the length's checksum."""
_FOOTER = struct.Struct("<I")
_TRACE_PLUGINS = ("graph_run_metadata", "graph_run_metadata_graph")
_NO_GRAPH = (
    "is a TensorBoard log with no graph in it. Log one with tf.summary.graph or "
    "tf.summary.trace_export, or export a SavedModel."
)


def is_event_file(head: bytes) -> bool:
    return len(head) >= _HEADER.size and _HEADER.unpack_from(head)[1] == checksum(head[:8])


def read_events(source: Path, files: Sequence[Path]) -> Model:
    """The largest graph, since a trace also holds helpers of a node or two. Later ones win ties."""
    best, sizes, cut = None, set[int](), []
    for path in files:
        with blaming(path):
            try:
                for record in _records(path):
                    for graph in _graphs(Event.FromString(record)):
                        sizes.add(size := count_nodes(graph))
                        best = graph if size and size == max(sizes) else best
            except EOFError:
                cut.append(path)
    if best is None and cut:
        raise FileError.about(cut[0], f"is cut short before any graph. {COPY_AGAIN}")
    if best is None:
        raise FileError.about(source, _NO_GRAPH)
    notes = [f"{path.name} is cut short, or still being written." for path in cut]
    if len(sizes) > 1:
        notes.append("The log holds several graphs. This is the largest.")
    with blaming(source):
        name = source.absolute().name
        return Model(name, "TensorBoard log", from_graphdef(best), notes=tuple(notes))


def _records(path: Path) -> Iterator[bytes]:
    """One at a time, since a log of images may be far larger than its graph."""
    size = path.stat().st_size
    with open_file(path) as file:
        while header := file.read(_HEADER.size):
            if len(header) < _HEADER.size:
                raise EOFError
            if not is_event_file(header):
                raise DamagedError("a record's length has the wrong checksum")
            length, _ = _HEADER.unpack(header)
            if file.tell() + length + _FOOTER.size > size:
                raise EOFError
            limits.require_size("a record holds", length, limits.MAX_FILE_BYTES, COPY_AGAIN)
            record = file.read(length)
            if file.read(_FOOTER.size) != _FOOTER.pack(checksum(record)):
                raise DamagedError("a record has the wrong checksum")
            yield record


def _graphs(event: Any) -> Iterator[Any]:
    if event.graph_def:
        yield GraphDef.FromString(event.graph_def)
    if event.meta_graph_def:
        yield MetaGraphDef.FromString(event.meta_graph_def).graph_def
    for value in event.summary.value:
        if value.metadata.plugin_data.plugin_name in _TRACE_PLUGINS:
            for packed in value.tensor.string_val:
                for function in RunMetadata.FromString(packed).function_graphs:
                    yield function.pre_optimization_graph
