"""What every rule is built on: the tables, the contexts and the helpers on shapes and arrays."""

from .context import AbstractValue, Array, NodeContext, OpContext, SymbolicShape
from .registry import evaluates, infers
from .traits import Trait, mark

__all__ = [
    "AbstractValue",
    "Array",
    "NodeContext",
    "OpContext",
    "SymbolicShape",
    "Trait",
    "evaluates",
    "infers",
    "mark",
]
