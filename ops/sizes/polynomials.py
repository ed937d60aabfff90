"""Integer expressions in a normal form, so that equal sizes compare equal and sums cancel."""

from __future__ import annotations

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from ...graph import TensorRef
from ...graph.ordering import post_order


class Interval(NamedTuple):
    lower: End = -math.inf
    upper: End = math.inf


class SizeSource(NamedTuple):
    """Where the graph holds an integer: in a tensor's flat elements, or in its shape."""

    kind: Literal["element", "dimension"]
    tensor: TensorRef
    position: int
    shape: tuple[int, ...]
    """The shape of the tensor, or of its shape vector."""


@dataclass(frozen=True, order=True)
class Atom:
    """An integer that the graph holds, or the result of anything but a sum or a product."""

    fingerprint: str
    """Stands for the whole expression, so that comparing deep ones takes no recursion."""
    kind: str = field(compare=False)
    operands: tuple[Size, ...] = field(compare=False)
    range: Interval = field(compare=False)
    """Its least and greatest values, as numbers."""
    limits: Interval | None = field(compare=False)
    """Its least and greatest values, as sizes known while compiling; None if it is known itself."""
    source: SizeSource | None = field(compare=False, default=None)
    origin: str = field(compare=False, default="")
    """What a user would call it."""


@dataclass(frozen=True)
class Polynomial:
    """A sum of products of atoms, with at least one atom. A constant is a plain `int`."""

    terms: tuple[tuple[Monomial, int], ...]

    def __add__(self, other: Size) -> Size:
        return from_terms((*self.terms, *terms_of(other)))

    def __mul__(self, other: Size) -> Size:
        return from_terms(
            (tuple(sorted(left + right)), a * b)
            for left, a in self.terms
            for right, b in terms_of(other)
        )

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return self + -other

    def __rsub__(self, other: int) -> Size:
        return -self + other

    __radd__ = __add__
    __rmul__ = __mul__

    def __repr__(self) -> str:
        return " + ".join(
            "*".join([str(factor), *(atom.fingerprint for atom in atoms)])
            for atoms, factor in self.terms
        )


Size: TypeAlias = int | Polynomial
End: TypeAlias = Size | float
"""One end of an interval. The only floats are the infinities, which stand for unknown."""
Monomial: TypeAlias = tuple[Atom, ...]


def fingerprint(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=12).hexdigest()


def terms_of(size: Size) -> tuple[tuple[Monomial, int], ...]:
    return size.terms if isinstance(size, Polynomial) else (((), size),)


def from_terms(terms: Iterable[tuple[Monomial, int]]) -> Size:
    factors: dict[Monomial, int] = defaultdict(int)
    for atoms, factor in terms:
        factors[atoms] += factor
    kept = sorted((term for term in factors.items() if term[1]), reverse=True)
    return Polynomial(tuple(kept)) if kept and kept[0][0] else factors[()]


def of_atom(atom: Atom) -> Polynomial:
    return Polynomial((((atom,), 1),))


def as_atom(size: Size) -> Atom | None:
    """The atom, if the size is nothing more."""
    (atoms, factor), *others = terms_of(size)
    return atoms[0] if len(atoms) == 1 and factor == 1 and not others else None


def total(sizes: Iterable[Size]) -> Size:
    return from_terms(term for size in sizes for term in terms_of(size))


def product(sizes: Iterable[Size]) -> Size:
    result: Size = 1
    for size in sizes:
        result = result * size
    return result


def top_atoms(size: Size) -> Iterator[Atom]:
    return (atom for atoms, _ in terms_of(size) for atom in atoms)


def all_atoms(sizes: Iterable[Size]) -> list[Atom]:
    """Every atom in the sizes, however deep, each after those that it is made of."""

    def atoms_of(items: Iterable[Size]) -> list[Atom]:
        return [atom for item in items for atom in top_atoms(item)]

    return post_order(atoms_of(sizes), lambda atom: atoms_of(atom.operands))


def is_fixed(size: Size) -> bool:
    """Whether it is known while compiling, though perhaps not yet."""
    return all(atom.limits is None for atom in top_atoms(size))
