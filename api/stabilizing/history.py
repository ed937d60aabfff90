"""The signatures that one trace's calls have had, and what varies among them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...graph import Dim
from ...passes.fix.bound_shapes import Buckets

Dims = tuple[Dim, ...]
Place = tuple[int, int]
"""A tensor among the arguments, and one of its axes."""


class CallSignature(NamedTuple):
    """What XLA compiles the original for. While tracing, a size or a value may be None."""

    shapes: tuple[Dims, ...]
    values: tuple[tuple[Any, ...] | None, ...]
    """The flat elements of each tensor that XLA needs as a constant; none for the others."""


@dataclass(frozen=True)
class Pattern:
    """What a rewrite takes for granted."""

    shapes: tuple[Dims, ...]
    """With None for each axis that may vary."""
    groups: tuple[tuple[Place, ...], ...]
    """Those axes. The ones of a group are equal."""
    values: tuple[tuple[Any, ...] | None, ...]
    """With None for each element that may vary, or for all of a tensor's."""

    @property
    def varies(self) -> bool:
        return bool(self.groups) or any(own is None or None in own for own in self.values)

    def fits(self, signature: CallSignature) -> bool:
        sizes = ([signature.shapes[at][axis] for at, axis in group] for group in self.groups)
        return (
            all(map(_matches, self.shapes, signature.shapes))
            and all(map(_matches, self.values, signature.values))
            and all(len(own) == 1 or (None not in own and len(set(own)) == 1) for own in sizes)
        )


def _matches(wanted: Sequence[Any] | None, found: Sequence[Any] | None) -> bool:
    if wanted is None or wanted == found:
        return True
    if found is None or len(found) != len(wanted):
        return False
    return all(a is None or a == b for a, b in zip(wanted, found, strict=True))


@dataclass
class History:
    signatures: dict[CallSignature, None] = field(default_factory=dict)
    given: Mapping[tuple[int, int | None], Buckets] = field(default_factory=dict)
    """A user's buckets, by tensor and axis; with None for its value. These sizes will vary."""
    has_examples: bool = False

    def sizes(self, place: Place) -> list[int]:
        at, axis = place
        return [size for s in self.signatures if (size := s.shapes[at][axis]) is not None]

    def elements(self, at: int, index: int) -> list[int]:
        return [values[index] for s in self.signatures if (values := s.values[at])]

    def pattern(self) -> Pattern:
        """The narrowest that every signature fits."""
        groups: dict[object, list[Place]] = {}
        shapes = []
        for at, column in enumerate(zip(*(s.shapes for s in self.signatures), strict=True)):
            shape = list(_common(column))
            for axis, sizes in enumerate(zip(*column, strict=True)):
                if shape[axis] is None or (at, axis) in self.given:
                    shape[axis] = None
                    groups.setdefault((at, axis) if None in sizes else sizes, []).append((at, axis))
            shapes.append(tuple(shape))
        return Pattern(
            tuple(shapes), tuple(map(tuple, groups.values())), tuple(self._values(shapes))
        )

    def _values(self, shapes: Sequence[Dims]) -> Iterator[tuple[Any, ...] | None]:
        for at, column in enumerate(zip(*(s.values for s in self.signatures), strict=True)):
            known = [values for values in column if values is not None]
            is_open = (at, None) in self.given or (None in shapes[at] and any(known))
            yield None if is_open or len(known) < len(column) else _common(known)


def _common(rows: Iterable[Sequence[Any]]) -> tuple[Any, ...]:
    return tuple(own[0] if len(set(own)) == 1 else None for own in zip(*rows, strict=True))
