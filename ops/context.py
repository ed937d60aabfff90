"""What a rule is told about the node that it works on."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from ..graph import (
    Dim,
    DType,
    JitscopeError,
    NDArray,
    Node,
    NotConstantError,
    Shape,
    TensorType,
    UnsupportedError,
)
from ..graph.ports import output_ports

Array: TypeAlias = Any
"""A NumPy array or, in compiled code, a JAX tracer. Its shape is always static."""
Helper = TypeVar("Helper", bound=Callable[..., Any])

_MAX_ANSWERS = 256


def remembered(helper: Helper) -> Helper:
    """Spares a node in a loop from working out the same sizes in every iteration.

    The helper takes a context and hashable operands, and its result is never changed.
    """

    @functools.wraps(helper)
    def recall(op: NodeContext, *operands: Hashable) -> Any:
        answer = op.answers.get((helper, operands))
        if answer is None:
            if len(op.answers) >= _MAX_ANSWERS:
                op.answers.clear()
            answer = op.answers[helper, operands] = helper(op, *operands)
        return answer

    return cast(Helper, recall)


class NodeContext:
    """The node's attributes and errors. This is all that a shape rule gets."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.answers: dict[Hashable, Any] = {}
        """Its attributes, and what the `remembered` helpers have said about it."""

    def attr(self, name: str) -> Any:
        value = self.answers.get(name)
        if value is None:
            value = self.answers[name] = self.node.attr(name)
        return value

    def choice(self, name: str, *handled: object) -> Any:
        """An attribute of which the rule handles only the given values."""
        value = self.attr(name)
        if value not in handled:
            options = ", ".join(map(repr, handled))
            raise self.unsupported(f"{name}={value!r} is not supported, only {options}")
        return value

    @remembered
    def output_dtype(self, port: int = 0) -> DType:
        dtype = output_ports(self.node)[port].dtype
        if dtype is None:
            raise self.error("its type attribute is missing")
        return dtype

    def describe(self, fault: str) -> str:
        return f"Node '{self.node.name}' ({self.node.op}): {fault}."

    def error(self, fault: str) -> JitscopeError:
        return JitscopeError(self.describe(fault), [self.node.name])

    def unsupported(self, fault: str) -> UnsupportedError:
        return UnsupportedError(self.describe(fault), [self.node.name])


class OpContext(NodeContext):
    """For evaluation on the host. The compiler's subclass has `jax.numpy` as `xp`."""

    xp: Any = np
    compiled = False

    @functools.cached_property
    def calls(self) -> Iterator[int]:
        """Numbers the node's runs, for a random op. It lasts as long as the context is kept."""
        return itertools.count()

    def require(self, holds: Array, fault: str, *values: Array) -> None:
        """Fails the call unless all of `holds` is true. `values` fill the `{}` in `fault`.

        Compiled code cannot raise, so there the check becomes a flag that the host reads after
        the call, and the rule goes on.
        """
        if holds is not True and not np.asarray(holds).all():
            raise self.error(fault.format(*(np.asarray(value).tolist() for value in values)))

    def constant(self, value: Array, operand: str) -> NDArray:
        """The value of an operand that must be known while compiling."""
        if not is_static(value):
            fault = f"its operand '{operand}' must be a compile-time constant"
            raise NotConstantError(self.describe(fault), [self.node.name])
        return np.asarray(value)


def is_static(value: Array) -> bool:
    """Whether a value is known now, and is not a tracer."""
    return isinstance(value, (np.ndarray, np.generic))


@dataclass(frozen=True, slots=True, eq=False)
class Known:
    """What is known of a tensor before it is computed."""

    type: TensorType
    value: NDArray | None = None
    entries: Sequence[Dim] | None = None
    """For an integer vector whose value is known only in part, such as a `Shape`."""

    @staticmethod
    def of(value: NDArray) -> Known:
        return Known(TensorType.of(value), value)

    @property
    def shape(self) -> Shape:
        return self.type.shape

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def ints(self) -> tuple[Dim, ...] | None:
        """A scalar's or vector's elements, None where unknown; None if their number is unknown."""
        if self.value is not None:
            return tuple(self.value.ravel().tolist())
        if self.entries is not None:
            return tuple(self.entries)
        if self.shape == ():
            return (None,)
        length = self.shape[0] if self.shape and len(self.shape) == 1 else None
        return None if length is None else (None,) * length
