"""Arithmetic for decompositions, in Python's own operators."""

from __future__ import annotations

from dataclasses import dataclass

from ...graph import Builder, TensorRef


@dataclass(frozen=True)
class Term:
    """A tensor of a decomposition. Each operator adds a node, and a number takes its type."""

    build: Builder
    ref: TensorRef

    def apply(self, op: str, *others: Term | float) -> Term:
        return self._of(op, self, *others)

    def __add__(self, other: Term | float) -> Term:
        return self._of("AddV2", self, other)

    def __sub__(self, other: Term | float) -> Term:
        return self._of("Sub", self, other)

    def __rsub__(self, other: float) -> Term:
        return self._of("Sub", other, self)

    def __mul__(self, other: Term | float) -> Term:
        return self._of("Mul", self, other)

    def __truediv__(self, other: Term | float) -> Term:
        return self._of("RealDiv", self, other)

    def __pow__(self, other: Term | float) -> Term:
        return self._of("Pow", self, other)

    def __neg__(self) -> Term:
        return self._of("Neg", self)

    def __abs__(self) -> Term:
        return self._of("Abs", self)

    def _of(self, op: str, *operands: Term | float) -> Term:
        refs = (x.ref if isinstance(x, Term) else x for x in operands)
        return Term(self.build, self.build.op(op, *refs))
