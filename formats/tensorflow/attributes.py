"""Attribute values to and from their protobuf messages."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...graph import AttrValue, Constant, DType, FunctionRef, JitscopeError, Shape, ShapeAttr
from ...graph.attributes import AttrVariable, Scalar
from ...graph.tensors import static_shape
from .messages import AttrEntry

_VALUE_FIELDS = {
    DType.FLOAT: "float_val",
    DType.DOUBLE: "double_val",
    DType.INT64: "int64_val",
    DType.UINT32: "uint32_val",
    DType.UINT64: "uint64_val",
    DType.BOOL: "bool_val",
    DType.COMPLEX64: "scomplex_val",
    DType.COMPLEX128: "dcomplex_val",
    DType.HALF: "half_val",
    DType.BFLOAT16: "half_val",
}
_SHARED_BYTES = 1024
"""Anything larger holds weights, which seldom repeat."""


class AttrReader:
    """Reads each distinct attribute of a graph once, and shares it between the nodes.

    Most nodes repeat another's attributes, and comparing bytes is far cheaper than decoding them.
    """

    def __init__(self, weights: Mapping[int, bytes] = {}) -> None:
        """`weights` are the contents that `without_weights` took out of the file."""
        self._weights = weights
        self._entries: dict[bytes, tuple[str, AttrValue | None]] = {}
        self._maps: dict[tuple[bytes, ...], dict[str, AttrValue]] = {}

    def read(self, entries: tuple[bytes, ...]) -> Mapping[str, AttrValue]:
        """The attributes in a `PackedNode`'s `attr`."""
        attrs = self._maps.get(entries)
        if attrs is None:
            values = dict(map(self._entry, entries))
            attrs = {name: v for name in sorted(values) if (v := values[name]) is not None}
            if sum(map(len, entries)) <= _SHARED_BYTES:
                self._maps[entries] = attrs
        return attrs

    def _entry(self, packed: bytes) -> tuple[str, AttrValue | None]:
        entry = self._entries.get(packed)
        if entry is None:
            message = AttrEntry.FromString(packed)
            taken = self._weights and self._weights.get(message.value.tensor.version_number)
            value = (
                read_tensor(message.value.tensor, taken) if taken else _read_value(message.value)
            )
            entry = sys.intern(message.key.decode()), value
            if len(packed) <= _SHARED_BYTES:
                self._entries[packed] = entry
        return entry


def read_attrs(messages: Any) -> dict[str, AttrValue]:
    """The values of a map of `AttrValue` messages, less those that have none set."""
    values = ((name, _read_value(messages[name])) for name in sorted(messages))
    return {name: value for name, value in values if value is not None}


def _read_value(message: Any) -> AttrValue | None:
    kind = message.WhichOneof("value")
    if kind == "list":
        return tuple(
            _read(f.name, item) for f, items in message.list.ListFields() for item in items
        )
    if kind == "placeholder":
        return AttrVariable(message.placeholder)
    return _read(kind, getattr(message, kind)) if kind else None


def _read(kind: str, value: Any) -> Scalar:
    match kind:
        case "type":
            return DType.from_number(value)
        case "s":
            return str(value, errors="surrogateescape")
        case "tensor":
            return read_tensor(value)
        case "shape":
            return ShapeAttr(read_shape(value))
        case "func":
            return FunctionRef(value.name, read_attrs(value.attr))
    plain: Scalar = value
    return plain


def read_shape(message: Any) -> Shape:
    if message.unknown_rank:
        return None
    return tuple(dim.size if dim.size >= 0 else None for dim in message.dim[:])


def read_tensor(message: Any, content: bytes = b"") -> Constant:
    """The constant in a `TensorProto`, with repeated values left unexpanded."""
    dtype = DType.from_number(message.dtype)
    shape = static_shape(read_shape(message.tensor_shape))
    if shape is None:
        raise JitscopeError("A constant has a dimension of unknown size.")
    if dtype in (DType.RESOURCE, DType.VARIANT, DType.INVALID):
        return Constant(dtype, shape, np.empty(0, object), message.SerializeToString())
    target = dtype.numpy
    field = _VALUE_FIELDS.get(dtype, "int_val")
    is_packed = bool(content := content or message.tensor_content)
    try:
        if dtype is DType.STRING:
            stored = np.array(list(message.string_val), object)
        elif content := content or message.float8_val:
            stored = np.frombuffer(content, target)
        elif field == "half_val":
            stored = np.array(message.half_val).astype(np.uint16).view(target)
        elif target.kind == "c":
            stored = np.array(getattr(message, field), np.finfo(target).dtype).view(target)
        else:
            stored = np.array(getattr(message, field)[:], target)
    except (ValueError, OverflowError) as error:
        raise JitscopeError(f"A constant's values are not {dtype}: {error}.") from None
    constant = Constant(dtype, shape, stored)
    if len(stored) > constant.size or (is_packed and len(stored) < constant.size):
        raise JitscopeError(f"A constant of type {constant.type} holds {len(stored)} values.")
    return constant


def write_attrs(attrs: Mapping[str, AttrValue], messages: Any) -> None:
    for name, value in attrs.items():
        message = messages[name]
        if isinstance(value, AttrVariable):
            message.placeholder = value.name
        elif isinstance(value, tuple):
            message.list.SetInParent()
            for item in value:
                field, plain = _field(item)
                if plain is None:
                    _fill(getattr(message.list, field).add(), item)
                else:
                    getattr(message.list, field).append(plain)
        else:
            field, plain = _field(value)
            if plain is None:
                _fill(getattr(message, field), value)
            else:
                setattr(message, field, plain)


def _field(value: Scalar) -> tuple[str, object]:
    """The field that holds a value, and its content unless that is a message."""
    match value:
        case bool():
            return "b", value
        case float():
            return "f", value
        case str():
            return "s", value.encode(errors="surrogateescape")
        case DType():
            return "type", value.value
        case ShapeAttr():
            return "shape", None
        case Constant():
            return "tensor", None
        case FunctionRef():
            return "func", None
    return "i", int(value)


def _fill(message: Any, value: Scalar) -> None:
    match value:
        case ShapeAttr():
            write_shape(value.shape, message)
        case Constant():
            _write_tensor(value, message)
        case FunctionRef():
            message.name = value.name
            write_attrs(value.attrs, message.attr)


def write_shape(shape: Shape, message: Any) -> None:
    message.SetInParent()
    message.unknown_rank = shape is None
    for size in shape or ():
        message.dim.add(size=-1 if size is None else size)


def _write_tensor(constant: Constant, message: Any) -> None:
    if constant.unread:
        message.MergeFromString(constant.unread)
        return
    message.dtype = constant.dtype.value
    write_shape(constant.shape, message.tensor_shape)
    stored = np.ascontiguousarray(constant.stored)
    field = _VALUE_FIELDS.get(constant.dtype, "int_val")
    if not len(stored):
        return
    if constant.dtype is DType.STRING:
        message.string_val.extend(stored.tolist())
    elif len(stored) == constant.size > 1 or (field == "int_val" and constant.dtype.is_floating):
        message.tensor_content = constant.array.tobytes()
    elif field == "half_val":
        message.half_val.extend(stored.view(np.uint16).tolist())
    else:
        getattr(message, field).extend(stored.view(stored.real.dtype).tolist())
