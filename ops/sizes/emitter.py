"""Writes sizes and checks into a graph, each only once."""

import copy
import functools
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from ...graph import Builder, DType, Node, TensorRef
from .polynomials import Atom, Polynomial, Size, SizeSource, all_atoms, as_atom, of_atom
from .symbolic import is_comparison

T = TypeVar("T")

LARGEST = 2**30
"""Where sizes are int32, a wider index stops here, which leaves room to add an axis's length."""
_OPS = {
    "min": "Minimum",
    "max": "Maximum",
    "<": "Less",
    "==": "Equal",
    "//": "FloorDiv",
    "%": "FloorMod",
}


@dataclass(frozen=True)
class Check:
    """A condition that the original node would have failed on."""

    node: str
    holds: TensorRef
    message: tuple[str | TensorRef, ...]
    conditions: tuple[Size, ...]
    """What `holds` stands for, if sizes alone decide it."""
    wording: tuple[str | Size, ...]
    """What `message` stands for."""

    def as_assert(self, build: Builder, **attrs: Any) -> Node:
        data = [
            part if isinstance(part, TensorRef) else build.const(part, DType.STRING, "message")
            for part in self.message
        ]
        return build.node("Assert", self.holds, data, name="check", **attrs)


class Emitter:
    """Writes the sizes of one body. `build` is pointed at the node that is being rewritten."""

    def __init__(self, build: Builder, dtype: DType = DType.INT32) -> None:
        self.build, self._dtype = build, dtype
        self._largest = LARGEST if dtype is DType.INT32 else LARGEST**2
        self.checks: dict[TensorRef, Check] = {}
        self.equals: dict[Size, Size] = {}
        """Sizes that a check holds equal to an earlier one."""
        self.broadcast_from: dict[Size, set[Size]] = {}
        """For a size that came of broadcasting, those that went into it."""
        self._made: dict[Hashable, Any] = {}

    def within(self, build: Builder) -> "Emitter":
        """An emitter that writes with another builder, and shares what has been written."""
        inner = copy.copy(self)
        inner.build = build
        return inner

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made

    def node(self, op: str, /, *operands: Any, **options: Any) -> Node:
        """Adds a node as `Builder.node` does, but an operand may also be a buffer or a size."""
        return self.build.node(op, *map(self._operand, operands), **options)

    def op(self, op: str, /, *operands: Any, **options: Any) -> TensorRef:
        return self.node(op, *operands, **options).output()

    def cast(self, ref: TensorRef, dtype: DType) -> TensorRef:
        return ref if self.build.dtype(ref) is dtype else self.op("Cast", ref, DstT=dtype)

    def scalar(self, size: Size) -> TensorRef:
        if ("scalar", size) not in self._made:
            for atom in all_atoms([size]):
                if ("scalar", of_atom(atom)) not in self._made:
                    self._made["scalar", of_atom(atom)] = self._atom(atom)
        return self.once(("scalar", size), lambda: self._sum(size))

    def vector(self, sizes: Sequence[Size]) -> TensorRef:
        def make() -> TensorRef:
            if all(isinstance(size, int) for size in sizes):
                return self.build.const(sizes, self._dtype)
            return self.op("Pack", list(map(self.scalar, sizes)), name="sizes")

        return self.once(("vector", *sizes), make)

    def array(self, sizes: Sequence[Size], shape: Sequence[int]) -> TensorRef:
        """A tensor of any rank, from its flat elements."""
        if len(shape) < 2:
            return self.vector(sizes) if shape else self.scalar(sizes[0])
        return self.op("Reshape", self.vector(sizes), self.vector(shape))

    def flag(self, condition: Size) -> TensorRef:
        """A boolean scalar."""

        def make() -> TensorRef:
            atom = as_atom(condition)
            if atom and is_comparison(condition):
                return self.op(_OPS[atom.kind], *map(self.scalar, atom.operands))
            return self.op("NotEqual", self.scalar(condition), self.scalar(0))

        return self.once(("flag", condition), make)

    def all_of(self, conditions: Sequence[Size]) -> TensorRef:
        """A boolean scalar that is true if no condition is 0."""
        both = functools.partial(self.op, "LogicalAnd")
        key = ("all", *conditions)
        return self.once(key, lambda: functools.reduce(both, map(self.flag, conditions)))

    def check(
        self, node: str, holds: TensorRef, wording: Sequence[str | Size], *conditions: Size
    ) -> Check:
        """Records a check, unless there is one of the same tensor."""
        if holds not in self.checks:
            message = (part if isinstance(part, str) else self.scalar(part) for part in wording)
            self.checks[holds] = Check(node, holds, tuple(message), conditions, tuple(wording))
        return self.checks[holds]

    def _operand(self, operand: Any) -> Any:
        if isinstance(operand, list):
            return [self._operand(item) for item in operand]
        if isinstance(operand, Polynomial):
            return self.scalar(operand)
        return getattr(operand, "ref", operand)

    def _atom(self, atom: Atom) -> TensorRef:
        if atom.source:
            return self._read(atom.source)
        if is_comparison(of_atom(atom)):
            return self.cast(self.flag(of_atom(atom)), self._dtype)
        if atom.kind == "select":
            condition, *sides = atom.operands
            return self.op("SelectV2", self.flag(condition), *map(self.scalar, sides))
        return self.op(_OPS[atom.kind], *map(self.scalar, atom.operands))

    def _sum(self, size: Size) -> TensorRef:
        if isinstance(size, int):
            return self.build.const(max(-self._largest, min(size, self._largest)), self._dtype)
        result = None
        for atoms, factor in sorted(size.terms, key=lambda term: term[1] < 0):
            subtracts = factor < 0 and result is not None
            scale = -factor if subtracts else factor
            term, *others = [self.scalar(of_atom(atom)) for atom in atoms] + (
                [] if atoms and scale == 1 else [self.scalar(scale)]
            )
            for other in others:
                term = self.op("Mul", term, other)
            result = self.op("Sub" if subtracts else "AddV2", result, term) if result else term
        assert result is not None
        return result

    def _read(self, source: SizeSource) -> TensorRef:
        def unpack() -> list[TensorRef]:
            ref = source.tensor
            if source.kind == "dimension":
                ref = self.op("Shape", ref, out_type=self._dtype)
            elif self.build.dtype(ref) is DType.INT64 and self._dtype is DType.INT32:
                ref = self.op("Minimum", self.op("Maximum", ref, -LARGEST), LARGEST)
            ref = self.cast(ref, self._dtype)
            if not source.shape:
                return [ref]
            count = math.prod(source.shape)
            flat = ref if len(source.shape) == 1 else self.op("Reshape", ref, [count])
            node = self.node("Unpack", flat, num=count)
            return [node.output(port) for port in range(count)]

        return self.once(("read", source.kind, source.tensor), unpack)[source.position]
