"""The table of padding rules, and what a rule is given to work with."""

import enum
import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ...graph import DType, Node, NotConstantError, Shape, TensorRef, UnsupportedError
from ...graph.attributes import CLUSTER, CONSTANT_INPUTS
from ...graph.tensors import static_shape
from ..core import AbstractValue, NodeContext
from ..core.dims import normalize_axis
from ..core.registry import Rule
from ..sizes.emitter import Emitter
from ..sizes.polynomials import Interval, Size, SizeSource, all_atoms, is_fixed
from ..sizes.symbolic import at_most, maximum, upper_bound, varying
from .buffers import Buffer, Dimension

STALE_ATTRS = ("_output_shapes", "_class", CLUSTER, CONSTANT_INPUTS)
"""What a rewritten node does not inherit."""


@dataclass(frozen=True)
class PaddingRule:
    rule: Callable[..., Any]
    run_time: frozenset[str]
    always: bool
    interleaved: bool
    lists: bool


PADDING_RULES: dict[str, PaddingRule] = {}


def pads(
    *ops: str,
    run_time: Sequence[str] = (),
    always: bool = False,
    interleaved: bool = False,
    lists: bool = False,
) -> Callable[[Rule], Rule]:
    """Registers how ops work on bounded tensors. A rule takes and returns `Buffer`s.

    It is applied if an operand is bounded, or if one of the input args in `run_time`, which XLA
    wants constant, is not; with `always`, in any case. It may return None to keep the node as it
    is. With `interleaved`, the first operand's first axis may be (see `Dimension.parts`).
    With `lists`, an operand may be a bounded TensorList (see `Buffer.is_list`).
    """

    def register(rule: Rule) -> Rule:
        entry = PaddingRule(rule, frozenset(run_time), always, interleaved, lists)
        PADDING_RULES.update(dict.fromkeys(ops, entry))
        return rule

    return register


class CannotPadError(UnsupportedError):
    """The error for an op that no rule covers along some bounded dimensions."""

    def __init__(self, message: str, nodes: Iterable[str], sizes: Iterable[Size] = ()) -> None:
        super().__init__(message, nodes)
        self.sizes = tuple(sizes)
        """The sizes at fault, if not all are."""


class UnboundedError(NotConstantError):
    """A size is known only at run time, and no upper bound follows from the graph."""


class Surroundings(Protocol):
    """What the walk over a graph can tell a rule."""

    def elements(self, operand: Buffer) -> Sequence[Size] | None: ...

    def is_constant(self, operand: Buffer) -> bool:
        """Whether XLA will know it while compiling."""

    def contents(self, handle: Buffer) -> Shape:
        """The shape of a variable, or of a list's elements."""

    def inferred(self, node: Node) -> Sequence[AbstractValue]:
        """What shape inference says of the node's outputs, given the buffers that it reads."""

    def controls(self, node: Node) -> tuple[str, ...]:
        """What stands for the node's control inputs."""


class Purpose(enum.Enum):
    COMPILING = enum.auto()
    """For `pad-dynamic`, and so for jitscope's own compiler."""
    EXPORT = enum.auto()
    """For `bound-shapes`: the result fails, and draws random numbers, as the original does."""
    DROP_IN = enum.auto()
    """In place of a `jit_compile` function: indices go unchecked, as under XLA, and random ops
    keep only their distribution."""


class PadContext(NodeContext):
    def __init__(self, node: Node, emit: Emitter, operands: Surroundings, purpose: Purpose) -> None:
        super().__init__(node)
        self.emit = emit
        self.operands = operands
        self.bucketed = purpose is not Purpose.COMPILING
        """Whether the result is for `bound-shapes`, and so for the real TensorFlow too."""
        self.is_drop_in = purpose is Purpose.DROP_IN
        self.applied: Node | None = None
        self.notes: list[str] = []
        """What was done, for the pass's decision."""
        self.declared: dict[TensorRef, Sequence[Size]] = {}
        """The elements of those results that are sizes."""

    def variable_dims(self, handle: Buffer) -> list[Dimension]:
        """The axes of the variable behind a handle."""
        shape = static_shape(self.operands.contents(handle))
        if shape is None:
            raise self.unsupported("the shape of its variable is unknown")
        return list(map(Dimension.static, shape))

    def sizes(self, operand: Buffer) -> list[Size]:
        """The flat elements of a small integer operand."""
        elements = self.operands.elements(operand)
        if elements is None:
            raise self._not_constant(f"'{operand.ref.short}' must be a compile-time constant")
        return list(elements)

    def ints(self, operand: Buffer) -> list[int]:
        """The numbers in an operand that decides the rewrite, such as an axis."""
        sizes = self.sizes(operand)
        numbers = [size for size in sizes if isinstance(size, int)]
        if len(numbers) < len(sizes):
            raise self._not_constant(f"'{operand.ref.short}' must be the same in every call")
        return numbers

    def axes(self, operand: Buffer, rank: int) -> list[int]:
        return [normalize_axis(self, axis, rank) for axis in self.ints(operand)]

    def axis(self, operand: Buffer, rank: int) -> int:
        (axis,) = self.axes(operand, rank)
        return axis

    def dimension(self, size: Size, operand: str) -> Dimension:
        """An axis of a size that an operand asks for, built at that size's upper bound."""
        self.require([at_most(0, size)], f"its {operand} gives the negative size {{}}", size)
        size = maximum(size, 0)
        extent = upper_bound(size)
        if extent is None:
            fault = f"its {operand} depends on {origin_of(size)}, which is unbounded"
            raise UnboundedError(self.describe(fault), [self.node.name])
        if not is_fixed(size):
            self.notes.append(f"its {operand} follows {origin_of(size)}")
        return Dimension(size, extent)

    def counted(self, count: TensorRef, extent: Size) -> Dimension:
        """An axis whose size the rule has computed from data."""
        origin = f"the count of '{self.node.name}'"
        return Dimension(
            varying(SizeSource("element", count, 0, ()), Interval(0, extent), origin), extent
        )

    def require(self, conditions: Iterable[Size], fault: str, *values: Size) -> None:
        """Fails a call in which a condition is 0. `values` fill the `{}` in `fault`."""
        unsure = tuple(dict.fromkeys(condition for condition in conditions if condition != 1))
        if 0 in unsure and all(isinstance(value, int) for value in values):
            raise self.error(fault.format(*values))
        if unsure:
            self._check(self.emit.all_of(unsure), fault, values, unsure)

    def require_tensor(self, holds: TensorRef, fault: str, *values: Size) -> None:
        """The same for a boolean scalar."""
        self._check(holds, fault, values, ())

    def _check(
        self, holds: TensorRef, fault: str, values: Sequence[Size], conditions: Sequence[Size]
    ) -> None:
        message: list[Any] = [f"'{self.node.name}' ({self.node.op}): "]
        for text, value in itertools.zip_longest(fault.split("{}"), values):
            message[-1] += text + (str(value) if isinstance(value, int) else "")
            if value is not None and not isinstance(value, int):
                message += [value, ""]
        parts = (part.strip() if isinstance(part, str) else part for part in message)
        self.emit.check(self.node.name, holds, list(filter(None, parts)), *conditions)

    def require_static(self, dims: Iterable[Dimension], what: str) -> None:
        if sizes := [dim.size for dim in dims if dim.is_bounded]:
            fault = f"there is no padding rule for a bounded {what}"
            raise CannotPadError(self.describe(fault), [self.node.name], sizes)

    def repeat(self, *operands: Any, **attrs: Any) -> Node:
        """The node's own op and attributes, on other operands."""
        assert self.node.facts is not None
        args = self.node.facts.inputs
        implied = {name for a in args for name in (a.type_attr, a.number_attr, a.type_list_attr)}
        kept = self.node.with_attrs(attrs, without=(*implied, *STALE_ATTRS)).attrs
        self.applied = self.emit.node(self.node.op, *operands, name="padded", **kept)
        return self.applied

    def apply(self, dims: Iterable[Dimension], *operands: Any, **attrs: Any) -> Buffer:
        """Output 0 of `repeat`, which has the given dimensions."""
        return self.result(self.repeat(*operands, **attrs).output(), dims)

    def result(self, ref: TensorRef, dims: Iterable[Dimension]) -> Buffer:
        return Buffer(ref, self.emit.build.dtype(ref) or DType.INVALID, tuple(dims))

    def integers(self, sizes: Sequence[Size], *shape: int) -> Buffer:
        """A result that holds these sizes, in the node's type. Later rules can read them."""
        ref = self.emit.cast(self.emit.array(sizes, shape), self.output_dtype())
        self.declared[ref] = sizes
        return self.result(ref, map(Dimension.static, shape))

    def _not_constant(self, fault: str) -> NotConstantError:
        return NotConstantError(self.describe(fault), [self.node.name])


def origin_of(size: Size) -> str:
    """The run-time values behind a size, in words."""
    origins = (atom.origin for atom in all_atoms([size]) if atom.limits and atom.origin)
    return " and ".join(dict.fromkeys(origins)) or "a run-time value"
