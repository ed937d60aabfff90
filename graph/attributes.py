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
COMPILE = "_XlaCompile"
MUST_COMPILE = "_XlaMustCompile"
OUTPUT_NAMES = "_jitscope_outputs"
"""On a custom op in a function: what the body calls each port, as in `values:0`."""
ORDER_UNKNOWN = "_jitscope_order_unknown"
"""Beside `OUTPUT_NAMES`, if the file does not define the op, so that its ports may be others."""
ALSO_NAMED = "_jitscope_also_named"
"""On an input: the tensor that it stands for in the file that it came from."""
DEFAULT = "_jitscope_default"
"""On an optional input that a workload feeds: the tensor that was its default."""
FROM_SIGNATURE = "_jitscope_from_signature"
"""On a `Const` whose value is, or was computed from, an argument of the cluster."""
TABLE_CONTENTS = "_jitscope_contents"
"""On a lookup table: its keys and its values, so that a plain GraphDef can carry them."""
BUCKETED = "_jitscope_bucketed"
"""On a tensor that enters a cluster with each of its varying sizes rounded up to a bucket."""
KEPT_CHECK = "_jitscope_check"
"""On an `Assert` in compiled code that must not be dropped, as XLA drops the others."""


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
    """An attribute in a function's body that stands for the caller's of this name."""

    name: str


class Verbatim(str):
    """An attribute that is kept and shown as it was written, as all of HLO's are."""

    __slots__ = ()


Scalar: TypeAlias = bool | int | float | str | DType | ShapeAttr | Constant | FunctionRef
AttrValue: TypeAlias = Scalar | tuple[Scalar, ...] | AttrVariable
"""TensorFlow's strings are bytes; those that are not UTF-8 are held with `surrogateescape`."""
