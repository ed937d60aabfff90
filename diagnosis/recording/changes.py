"""How one signature differs from another."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from ...formats.recording import Argument, Occurrence

_CANDIDATES = 100
"""How many of the latest signatures are searched for the nearest."""


class ArgumentChange(NamedTuple):
    name: str
    aspect: Literal["size", "rank", "dtype", "placement", "value", "static", "structure"]
    before: Argument | None
    after: Argument | None
    axis: int = 0

    def of(self, argument: Argument | None) -> object:
        """The part of an argument that this change is about."""
        if argument is None:
            return None
        shape = argument.shape or ()
        return {
            "size": shape[self.axis] if self.axis < len(shape) else None,
            "rank": len(shape),
            "dtype": f"{'weak ' * argument.weak}{argument.dtype}",
            "placement": argument.placement or "no device",
        }.get(self.aspect, argument.value or str(argument))

    @property
    def move(self) -> tuple[object, object]:
        return self.of(self.before), self.of(self.after)


def changes_between(before: Occurrence, after: Occurrence) -> list[ArgumentChange]:
    """A part that came or went with its container's new structure is not listed by itself."""
    old, new = ({a.name: a for a in side.arguments} for side in (before, after))
    names = (name for name in {**new, **old} if old.get(name) != new.get(name))
    changes = [change for name in names for change in _changes(name, old.get(name), new.get(name))]
    rebuilt = [change.name for change in changes if change.aspect == "structure"]
    prefixes = tuple(name + step for name in rebuilt for step in "[.<")
    return [c for c in changes if (c.before and c.after) or not c.name.startswith(prefixes)]


def _changes(name: str, old: Argument | None, new: Argument | None) -> Iterator[ArgumentChange]:
    if old is None or new is None or old.kind != new.kind or old.kind == "structure":
        yield ArgumentChange(name, "structure", old, new)
    elif old.kind == "static":
        yield ArgumentChange(name, "static", old, new)
    elif old.dtype and new.dtype:
        if (old.dtype, old.weak) != (new.dtype, new.weak):
            yield ArgumentChange(name, "dtype", old, new)
        if old.placement != new.placement:
            yield ArgumentChange(name, "placement", old, new)
        if old.shape is None or new.shape is None or len(old.shape) != len(new.shape):
            if old.shape != new.shape and old.dtype == new.dtype:
                yield ArgumentChange(name, "rank", old, new)
        elif old.shape != new.shape:
            axes = (n for n, size in enumerate(new.shape) if size != old.shape[n])
            yield from (ArgumentChange(name, "size", old, new, axis) for axis in axes)
        elif old.value and new.value and old.value != new.value:
            yield ArgumentChange(name, "value", old, new)


def operand_moves(before: Occurrence, after: Occurrence) -> set[tuple[object, object]]:
    """Each pair of an old and a new size among the tensors that one cluster got."""
    if before.trace != after.trace:
        return set()
    pairs = zip(before.operands or (), after.operands or (), strict=False)
    sizes = (pair for old, new in pairs for pair in zip(old or (), new or (), strict=False))
    return {(old, new) for old, new in sizes if old != new}


def nearest(earlier: Sequence[Occurrence], item: Occurrence) -> Occurrence:
    """The one that fewest causes part it from, and the latest of those."""
    best, least = earlier[-1], None
    for other in reversed(earlier[-_CANDIDATES:]):
        moves = {change.move for change in changes_between(other, item)}
        distance = len(moves | operand_moves(other, item))
        if least is None or distance < least:
            best, least = other, distance
        if least <= 1 and len(earlier) > _CANDIDATES:
            break
    return best
