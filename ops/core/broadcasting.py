"""Registers the ops whose every output element depends on one position of each operand."""

from collections.abc import Callable

from .context import AbstractValue, NodeContext, SymbolicShape
from .dims import broadcast
from .registry import Rule, evaluates, infers
from .traits import Trait

BROADCASTING: set[str] = set()


def broadcast_shape(op: NodeContext, *operands: AbstractValue) -> SymbolicShape:
    return broadcast(op, *(operand.sizes for operand in operands))


def broadcasts(
    *ops: str, traits: Trait = Trait.NONE, host_only: bool = False
) -> Callable[[Rule], Rule]:
    """Registers elementwise ops, which thereby get their shape rule and their padding rule."""
    BROADCASTING.update(ops)
    infers(*ops)(broadcast_shape)
    return evaluates(*ops, traits=traits | Trait.ELEMENTWISE, host_only=host_only)
