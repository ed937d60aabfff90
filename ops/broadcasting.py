"""Registers the ops whose every output element depends on one position of each operand."""

from collections.abc import Callable, Sequence

from ..graph import Shape
from .context import Known, NodeContext
from .dims import broadcast
from .registry import Rule, evaluates, infers

BROADCASTING: set[str] = set()


def broadcast_shape(op: NodeContext, *operands: Known) -> Shape:
    return broadcast(op, *(operand.shape for operand in operands))


def broadcasts(
    *ops: str, ignores: Sequence[str] = (), host_only: bool = False
) -> Callable[[Rule], Rule]:
    """Like `evaluates`, and gives the ops their shape rule too."""
    BROADCASTING.update(ops)
    infers(*ops)(broadcast_shape)
    return evaluates(*ops, ignores=ignores, host_only=host_only)
