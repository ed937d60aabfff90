"""The protobuf messages that tensorboard does not ship, with only the fields that are read."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from tensorboard.compat.proto import attr_value_pb2, graph_pb2, meta_graph_pb2, tensor_shape_pb2

_Field = descriptor_pb2.FieldDescriptorProto
_PACKAGE = "jitscope"
_IMPORTS = [
    file.name
    for file in (
        *(module.DESCRIPTOR for module in (attr_value_pb2, meta_graph_pb2, tensor_shape_pb2)),
        *graph_pb2.DESCRIPTOR.dependencies,
    )
]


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
    pool: Any = descriptor_pool.Default()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(f"{_PACKAGE}.{name}"))


SavedModel = _declare(
    "SavedModel",
    saved_model_schema_version=(1, "int64"),
    meta_graphs=(2, "repeated tensorboard.MetaGraphDef"),
)

PackedGraph = _declare(
    "PackedGraph",
    node=(1, "repeated bytes"),
    library=(2, "tensorboard.FunctionDefLibrary"),
    versions=(4, "tensorboard.VersionDef"),
    debug_info=(5, "tensorboard.GraphDebugInfo"),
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
AttrEntry = _declare("AttrEntry", key=(1, "bytes"), value=(2, "tensorboard.AttrValue"))

CheckpointState = _declare("CheckpointState", model_checkpoint_path=(1, "string"))
BundleHeader = _declare("BundleHeader", num_shards=(1, "int32"), is_big_endian=(2, "bool"))
BundleEntry = _declare(
    "BundleEntry",
    dtype=(1, "int32"),
    shape=(2, "tensorboard.TensorShapeProto"),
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
