"""The values that a node's attributes take."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from .dtypes import DType
from .tensors import Constant, Shape

CLUSTER = "_XlaCluster"
ALREADY_CLUSTERED = "_XlaAlreadyClustered"
CONSTANT_INPUTS = "_XlaCompileTimeConstantInputs"
PROPAGATE_CONSTANTS = "_xla_propagate_compile_time_consts"


@dataclass(frozen=True, slots=True)
class ShapeAttr:
    """A shape as an attribute, which a plain tuple could not tell from a list of ints."""

    shape: Shape


@dataclass(frozen=True, slots=True)
class FunctionRef:
    """Names a function of the library."""

    name: str
    attrs: Mapping[str, AttrValue] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class AttrVariable:
    """In a function's body, stands for the attribute of this name on the caller."""

    name: str


Scalar: TypeAlias = bool | int | float | str | DType | ShapeAttr | Constant | FunctionRef
AttrValue: TypeAlias = Scalar | tuple[Scalar, ...] | AttrVariable
"""TensorFlow's strings are bytes; those that are not UTF-8 are held with `surrogateescape`."""
