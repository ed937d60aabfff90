"""Attribute values to and from their protobuf messages."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..graph import AttrValue, Constant, DType, FunctionRef, JitscopeError, Shape, ShapeAttr
from ..graph.attributes import AttrVariable, Scalar
from ..graph.tensors import static_shape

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


def read_attrs(messages: Any) -> dict[str, AttrValue]:
    """From a map of `AttrValue` messages. One with no value set is left out."""
    attrs: dict[str, AttrValue] = {}
    for name in sorted(messages):
        message = messages[name]
        kind = message.WhichOneof("value")
        if kind == "list":
            fields = message.list.ListFields()
            attrs[name] = tuple(_read(f.name, item) for f, items in fields for item in items)
        elif kind == "placeholder":
            attrs[name] = AttrVariable(message.placeholder)
        elif kind:
            attrs[name] = _read(kind, getattr(message, kind))
    return attrs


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
    return tuple(dim.size if dim.size >= 0 else None for dim in message.dim)


def read_tensor(message: Any) -> Constant:
    """From a `TensorProto`, without expanding repeated values."""
    dtype = DType.from_number(message.dtype)
    shape = static_shape(read_shape(message.tensor_shape))
    if shape is None:
        raise JitscopeError("A constant has a dimension of unknown size.")
    if dtype in (DType.RESOURCE, DType.VARIANT, DType.INVALID):
        return Constant(dtype, shape, np.empty(0, object))
    target = dtype.numpy
    field = _VALUE_FIELDS.get(dtype, "int_val")
    try:
        if dtype is DType.STRING:
            stored = np.array(list(message.string_val), object)
        elif content := message.tensor_content or message.float8_val:
            stored = np.frombuffer(content, target)
        elif field == "half_val":
            stored = np.array(message.half_val).astype(np.uint16).view(target)
        elif target.kind == "c":
            stored = np.array(getattr(message, field), np.finfo(target).dtype).view(target)
        else:
            stored = np.array(getattr(message, field), target)
    except (ValueError, OverflowError) as error:
        raise JitscopeError(f"A constant's values are not {dtype}: {error}.") from None
    constant = Constant(dtype, shape, stored)
    if len(stored) > constant.size or (message.tensor_content and len(stored) < constant.size):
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
            _write_shape(value.shape, message)
        case Constant():
            _write_tensor(value, message)
        case FunctionRef():
            message.name = value.name
            write_attrs(value.attrs, message.attr)


def _write_shape(shape: Shape, message: Any) -> None:
    message.SetInParent()
    message.unknown_rank = shape is None
    for size in shape or ():
        message.dim.add(size=-1 if size is None else size)


def _write_tensor(constant: Constant, message: Any) -> None:
    message.dtype = constant.dtype.value
    _write_shape(constant.shape, message.tensor_shape)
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
