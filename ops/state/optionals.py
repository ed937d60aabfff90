"""How the gradient of an If gets the values of the branch that ran: optionals, or stand-ins."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...graph import NDArray, Shape
from ..core import Array, NodeContext, OpContext, evaluates, infers
from ..core.arrays import guard_size, zeros
from ..core.context import Opaque
from .tensor_lists import add_items, zeros_like_item


@dataclass(frozen=True, eq=False)
class OptionalValue(Opaque):
    components: tuple[Any, ...] = ()
    """The tensors that it holds; none if it holds no value."""

    def zeros_like(self) -> OptionalValue:
        return OptionalValue(tuple(map(zeros_like_item, self.components)))

    def plus(self, op: OpContext, other: OptionalValue) -> OptionalValue:
        pairs = zip(self.components, other.components, strict=True)
        return OptionalValue(tuple(add_items(op, a, b) for a, b in pairs))


@evaluates("OptionalNone", "OptionalFromValue", host_only=True)
def optional(op: OpContext, components: tuple[Any, ...] = ()) -> OptionalValue:
    return OptionalValue(tuple(components))


@evaluates("OptionalHasValue", host_only=True)
def has_value(op: OpContext, value: OptionalValue) -> NDArray:
    return np.asarray(bool(value.components))


@evaluates("OptionalGetValue", ignores=["output_shapes"], host_only=True)
def get_value(op: OpContext, value: OptionalValue) -> list[Any]:
    op.require(bool(value.components), "its optional holds no value")
    return list(value.components)


@evaluates("FakeParam")
def fake_param(op: OpContext) -> Array:
    """What one branch returns under XLA where the other returns a value. Nothing reads it."""
    shape = fake_param_shape(op) or ()
    guard_size(op, shape)
    return zeros(op, shape, op.output_dtype().numpy)


@infers("FakeParam")
def fake_param_shape(op: NodeContext) -> Shape:
    """An unknown size is 0, so that the other branch decides the bound."""
    return tuple(size or 0 for size in op.attr("shape").shape or ())
