"""Stacks, which carry a v1 loop's values to its gradient."""

from dataclasses import dataclass, field

from ..core import Array
from ..core.context import Opaque
from ..core.state import StateContext, keeps_state


@dataclass(eq=False)
class Stack(Opaque):
    max_size: int
    """Negative for no limit."""
    items: list[Array] = field(default_factory=list)


@keeps_state("StackV2", "Stack")
def create(op: StateContext, max_size: Array | None = None) -> Stack:
    return Stack(-1 if max_size is None else op.value(max_size).item())


@keeps_state("StackPushV2", "StackPush")
def push(op: StateContext, stack: Stack, item: Array) -> Array:
    if len(stack.items) == stack.max_size:
        raise op.error(f"the stack is full at {stack.max_size} items. Raise its max_size")
    stack.items.append(item)
    return item


@keeps_state("StackPopV2", "StackPop")
def pop(op: StateContext, stack: Stack) -> Array:
    if not stack.items:
        raise op.error("the stack is empty. Make the pop wait for a push")
    return stack.items.pop()


@keeps_state("StackCloseV2", "StackClose")
def close(op: StateContext, stack: Stack) -> list[Array]:
    stack.items.clear()
    return []
