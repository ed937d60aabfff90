"""TensorFlow's protobuf messages, and variants of them with only the fields that are read.

`messages.binpb` holds TensorFlow's own definitions, as `tools/extract_messages.py` wrote them.
"""

from pathlib import Path
from typing import Any

from google.protobuf import any_pb2, descriptor_pb2, descriptor_pool, message_factory, wrappers_pb2

_Field = descriptor_pb2.FieldDescriptorProto
_PACKAGE = "jitscope"

POOL: Any = descriptor_pool.DescriptorPool()
"""Not the default pool, where a TensorFlow in the same process defines the same names."""


def _load() -> list[str]:
    """Fills the pool, and gives the names of TensorFlow's files."""
    for module in (any_pb2, wrappers_pb2):
        POOL.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
    content = Path(__file__).with_suffix(".binpb").read_bytes()
    files = descriptor_pb2.FileDescriptorSet.FromString(content).file
    return [POOL.AddSerializedFile(file.SerializeToString()).name for file in files]


_IMPORTS = _load()


def _named(name: str) -> Any:
    return message_factory.GetMessageClass(POOL.FindMessageTypeByName(name))


def _declare(name: str, /, **fields: tuple[int, str]) -> Any:
    """A message class. Each field is its number and its type, spelt as in a `.proto` file."""
    file = descriptor_pb2.FileDescriptorProto(
        name=f"{_PACKAGE}/{name}.proto", package=_PACKAGE, dependency=_IMPORTS
    )
    message = file.message_type.add(name=name)
    for field_name, (number, spelling) in fields.items():
        repeated, _, kind = spelling.rpartition(" ")
        label = _Field.LABEL_REPEATED if repeated else _Field.LABEL_OPTIONAL
        field = message.field.add(name=field_name, number=number, label=label)
        if "." in kind:
            field.type_name = f".{kind}"
        else:
            field.type = _Field.Type.Value(f"TYPE_{kind.upper()}")
    POOL.AddSerializedFile(file.SerializeToString())
    return _named(f"{_PACKAGE}.{name}")


AssetFileDef = _named("tensorflow.AssetFileDef")
Event = _named("tensorflow.Event")
FunctionDef = _named("tensorflow.FunctionDef")
GraphDebugInfo = _named("tensorflow.GraphDebugInfo")
GraphDef = _named("tensorflow.GraphDef")
MetaGraphDef = _named("tensorflow.MetaGraphDef")
NodeDef = _named("tensorflow.NodeDef")
RunMetadata = _named("tensorflow.RunMetadata")
SavedModel = _named("tensorflow.SavedModel")
TensorProto = _named("tensorflow.TensorProto")

PackedGraph = _declare(
    "PackedGraph",
    node=(1, "repeated bytes"),
    library=(2, "tensorflow.FunctionDefLibrary"),
    versions=(4, "tensorflow.VersionDef"),
    debug_info=(5, "tensorflow.GraphDebugInfo"),
)
"""A `GraphDef` whose nodes stay serialised. Parsed all at once, they take six times the room."""
PackedNode = _declare(
    "PackedNode",
    name=(1, "bytes"),
    op=(2, "bytes"),
    input=(3, "repeated bytes"),
    device=(4, "bytes"),
    attr=(5, "repeated bytes"),
    experimental_debug_info=(6, "bytes"),
    experimental_type=(7, "bytes"),
)
"""A `NodeDef` whose attributes are left serialised, each an `AttrEntry`."""
AttrEntry = _declare("AttrEntry", key=(1, "bytes"), value=(2, "tensorflow.AttrValue"))

CheckpointState = _declare("CheckpointState", model_checkpoint_path=(1, "string"))
BundleHeader = _declare("BundleHeader", num_shards=(1, "int32"), is_big_endian=(2, "bool"))
BundleEntry = _declare(
    "BundleEntry",
    dtype=(1, "int32"),
    shape=(2, "tensorflow.TensorShapeProto"),
    shard_id=(3, "int32"),
    offset=(4, "uint64"),
    size=(5, "uint64"),
    crc32c=(6, "fixed32"),
    slices=(7, "repeated bytes"),
)
TensorSlice = _declare("TensorSlice", extents=(1, "repeated bytes"))
Extent = _declare("Extent", start=(1, "int64"), length=(2, "int64"))
"""One axis of a slice. Without a length, it is the whole axis."""

OnnxModel = _declare("OnnxModel", ir_version=(1, "int64"), graph=(7, "bytes"))
