"""Tells what a file holds from its content, since a name such as `.pb` says little."""

import codecs
import re
from pathlib import Path
from typing import Any, NamedTuple

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError

from ..graph import limits
from .files import COPY_AGAIN, FileError
from .tensorflow.messages import (
    POOL,
    GraphDef,
    MetaGraphDef,
    NodeDef,
    OnnxModel,
    PackedGraph,
    SavedModel,
)

WHAT_OPENS = (
    "Open a GraphDef, a SavedModel, a .meta file, a TensorBoard log, a .graph file, or HLO as text."
)

WATCH = "To see what a program compiles, run: jitscope watch -- python PROGRAM.py"
_EXPORT_KERAS = f"In Keras, call model.export('folder'), and open that folder. {WATCH}"
_EXPORT_SOURCE = "Open the SavedModel that it was converted from, or export one from TensorFlow."
KERAS = f"is a Keras archive, which holds layers and weights but no graph. {_EXPORT_KERAS}"
PYTORCH = "is a PyTorch or pickle file. Only TensorFlow's graphs open: export a SavedModel."
_HDF5 = f"is an HDF5 file, which holds Keras weights but no graph. {_EXPORT_KERAS}"
_TFLITE = f"is a TensorFlow Lite model, which XLA does not compile. {_EXPORT_SOURCE}"
_ONNX = f"is an ONNX model, not a TensorFlow graph. {_EXPORT_SOURCE}"
_BESIDE = "holds no graph. Open the SavedModel's folder, or the saved_model.pb beside it."
_WEIGHTS = "is part of a checkpoint, which holds no graph. Open its .meta file or its SavedModel."

_BY_CONTENT = {
    rb"\x89HDF\r\n": _HDF5,
    rb"(?s:.{4})TFL3": _TFLITE,
    rb"\x80[\x02-\x05]": PYTORCH,
    rb"\x1f\x8b|BZh\d|\xfd7zXZ|(?s:.{257})ustar": "is a tar or compressed file. Unpack it.",
    rb"(?i)\s*<(!doctype html|html)": "is a web page, not a graph. Download the raw file.",
    rb"\xff\xfe|\xfe\xff": "is UTF-16 text. Save it as UTF-8.",
    rb"model_checkpoint_path:": _WEIGHTS,
}
_BY_NAME = {
    r"\.(py|ipynb)$": f"is a program, not a graph. {WATCH}",
    r"\.(hlo|hlo_snapshot)\.pb(txt)?$": "is HLO as a protobuf. Use --xla_dump_hlo_as_text.",
    r"\.mlir$": "is MLIR, not HLO. In JAX, write lowered.as_text('hlo') to a file, and open that.",
    r"\.keras$": KERAS,
    r"\.(h5|hdf5)$": _HDF5,
    r"\.tflite$": _TFLITE,
    r"\.onnx$": _ONNX,
    r"^(fingerprint|keras_metadata)\.pb$": _BESIDE,
    r"\.(index|data-\d+-of-\d+|ckpt)$": _WEIGHTS,
}
"""Consulted only when the content is no graph."""

_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x19]")
_BLANKS = r"(?:\s|#.*+)*+"
_FIRST_FIELD = re.compile(rf"{_BLANKS}(\w+){_BLANKS}[:{{<]")
_TEXT_FORM = re.compile(
    rf"""{_BLANKS}(?:("[^"]*+"|[^\s=]++)\s*=\s*[^\s(]++\s*\(|stateful |function |producer \d)"""
)
_ONNX_VERSIONS = range(1, 100)
_PROTOBUF_STARTS = (b"\x08", b"\x0a", b"\x12")


class Parsed(NamedTuple):
    kind: str
    """`SavedModel`, `MetaGraphDef` or `GraphDef`."""
    message: Any


_MESSAGES = {"SavedModel": SavedModel, "MetaGraphDef": MetaGraphDef, "GraphDef": GraphDef}


def refuse_foreign(path: Path, head: bytes) -> None:
    for pattern, fault in _BY_CONTENT.items():
        if re.match(pattern, head):
            raise FileError.about(path, fault)


def is_text(head: bytes) -> bool:
    """A binary graph tags each node's op with a control character."""
    return head.startswith(codecs.BOM_UTF8) or not _CONTROL_BYTE.search(head)


def parse_binary(path: Path, content: bytes) -> Parsed:
    """One message often parses as another, so what comes out must also look like a graph."""
    for kind, message_type in (_MESSAGES | {"GraphDef": PackedGraph}).items():
        message = _parsed(message_type, content)
        if message is not None and any(map(_is_plausible, _graphs(kind, message))):
            return Parsed(kind, message)
    onnx = _parsed(OnnxModel, content)
    if onnx is not None and onnx.ir_version in _ONNX_VERSIONS and onnx.graph:
        raise FileError.about(path, _ONNX)
    if content.startswith(_PROTOBUF_STARTS) and _parsed(Empty, content) is None:
        raise no_graph(path, f"is cut short or damaged. {COPY_AGAIN}")
    raise no_graph(path, f"is not a TensorFlow graph, or is damaged. {WHAT_OPENS}")


def parse_text(path: Path, text: str) -> Parsed | None:
    """A text protobuf's message; None if it starts with no field of any that jitscope reads."""
    from google.protobuf import text_format

    first = _FIRST_FIELD.match(text)
    for kind, message_type in _MESSAGES.items():
        if first and first[1] in message_type.DESCRIPTOR.fields_by_name:
            try:
                message = text_format.Parse(
                    text, message_type(), allow_unknown_field=True, descriptor_pool=POOL
                )
            except text_format.ParseError as error:
                raise FileError.about(path, _text_fault(kind, error, text)) from None
            except RecursionError:
                fault = f"nests more than {limits.MAX_NESTING} deep. {COPY_AGAIN}"
                raise FileError.about(path, fault) from None
            return Parsed(kind, message)
    return None


def is_text_form(path: Path, text: str) -> bool:
    suffix = path.suffix.lower()
    return suffix == ".graph" or (suffix != ".py" and bool(_TEXT_FORM.match(text)))


def no_graph(path: Path, otherwise: str) -> FileError:
    """The error for a file that holds no graph. Its name may tell what it is."""
    known = (fault for name, fault in _BY_NAME.items() if re.search(name, path.name.lower()))
    return FileError.about(path, next(known, otherwise))


def _parsed(message_type: Any, content: bytes) -> Any:
    try:
        return message_type.FromString(content)
    except DecodeError:
        return None


def _graphs(kind: str, message: Any) -> list[Any]:
    if kind == "SavedModel":
        return [meta_graph.graph_def for meta_graph in message.meta_graphs]
    return [message.graph_def if kind == "MetaGraphDef" else message]


def _is_plausible(graph: Any) -> bool:
    names: tuple[str, ...]
    if graph.node:
        first = graph.node[0]
        node = _parsed(NodeDef, first) if isinstance(first, bytes) else first
        names = () if node is None else (node.name, node.op)
    else:
        names = tuple(function.signature.name for function in graph.library.function)[:2]
    return bool(names) and all(name and name.isprintable() for name in names)


def _text_fault(kind: str, error: Any, text: str) -> str:
    # Protobuf quotes the whole line, which may hold megabytes of weights.
    reason = str(error).rpartition("': ")[2].rpartition(" : ")[2][:200].rstrip(".")
    if text.count("{") > text.count("}") and error.GetLine() in (
        None,
        len(text.rstrip().split("\n")),
    ):
        return f"is cut short: it ends inside a message. {COPY_AGAIN}"
    place = f"line {error.GetLine()}: " if error.GetLine() else ""
    return f"is not a valid text {kind}: {place}{reason}. Correct it, or export it again."
