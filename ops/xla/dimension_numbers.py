"""Reads the `dimension_numbers` of an op: a serialised message whose fields are all integers."""

import functools
from collections.abc import Callable
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from ..core import NodeContext
from ..core.numerics import lax

_MOST_FIELDS = 12


@functools.cache
def _message_class() -> Any:
    """A repeated field reads a single one too, so one message stands for all of them."""
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="numbers.proto", syntax="proto3")
    fields = file.message_type.add(name="Numbers").field
    for n in range(1, _MOST_FIELDS + 1):
        fields.add(name=f"field_{n}", number=n, type=kinds.TYPE_INT64, label=kinds.LABEL_REPEATED)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Numbers"))


def fields_of(op: NodeContext) -> Callable[[int], tuple[int, ...]]:
    """Gives the integers of a field, by its number. A single 0 is not stored, so it gives none."""
    try:
        content = op.attr("dimension_numbers").encode(errors="surrogateescape")
        message = _message_class().FromString(content)
    except DecodeError:
        raise op.error("its dimension_numbers cannot be read") from None
    return lambda number: tuple(getattr(message, f"field_{number}"))


def convolution_numbers(op: NodeContext, *tensors: tuple[int, int, int]) -> Any:
    """From the fields of the input, the kernel and the output: two axes each, then the space."""
    field = fields_of(op)
    layouts = ((sum(field(a)), sum(field(b)), *field(space)) for a, b, space in tensors)
    return lax().ConvDimensionNumbers(*layouts)
