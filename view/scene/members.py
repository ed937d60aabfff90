"""What a group is, and what it holds: cards, by their nodes' names, and further groups."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, TypeVar, cast

from ..dialects.base import GroupKind

THROUGH = " … "
"""Joins the titles of a run's first and last part."""


@dataclass(frozen=True, eq=False)
class Group:
    kind: GroupKind
    key: str
    """Stays the same from pass to pass. A scope that clusters cut up has it in each piece."""
    title: str
    members: Sequence[str]
    """All the cards inside, at any depth."""
    scope: str = ""
    """The name scope that needs no further boxes inside, with its trailing slash."""
    depth: int = 0
    """How many containers it is, or is in."""
    parts: tuple[Member, ...] = ()
    """Its children, if it was gathered from its siblings and names do not spell it out."""
    note: str = ""
    """What sort of box it is."""
    node: str = ""
    """The node whose box it is, if any."""

    def gather(self, kind: GroupKind, key: str, title: str, parts: Iterable[Member]) -> Group:
        """A new group of some of this one's children."""
        parts = tuple(parts)
        members = [name for part in parts for name in members_of(part)]
        return Group(kind, key, title, members, self.scope, self.depth, parts)

    def run(self, parts: Sequence[Member], kind: GroupKind = "run") -> Group:
        """The same, named after the first and the last of them."""
        start = parts[0] if isinstance(parts[0], str) else parts[0].key
        title = f"{self._short(parts[0])}{THROUGH}{self._short(parts[-1])}"
        return self.gather(kind, f"{kind}:{len(parts)}:{start}", title, parts)

    def name_of(self, child: Member) -> str:
        """What a child is called in here: a card by the outermost part of its name."""
        name = child.removeprefix(self.scope) if isinstance(child, str) else child.title
        return name.partition("/")[0]

    def _short(self, child: Member) -> str:
        if isinstance(child, Group):
            return child.title.partition(THROUGH)[0]
        return self.name_of(child) if child.startswith(self.scope) else child.rpartition("/")[2]


Member: TypeAlias = Group | str


def members_of(child: Member) -> Sequence[str]:
    return (child,) if isinstance(child, str) else child.members


class _Keeper(Protocol):
    answers: dict[tuple[str, Group], Any]


K = TypeVar("K", bound=_Keeper)
M = TypeVar("M", bound=Member)
T = TypeVar("T")


def per_group(method: Callable[[K, M], T]) -> Callable[[K, M], T]:
    """Remembers a method's answer for a group. A card's is as quickly found again.

    Caching a bound method would make a cycle, and keep a forgotten hierarchy in memory.
    """

    @functools.wraps(method)
    def remembered(self: K, child: M, /) -> T:
        if not isinstance(child, Group):
            return method(self, child)
        key = method.__name__, child
        if key not in self.answers:
            self.answers.setdefault(key, method(self, child))
        return cast("T", self.answers[key])

    return remembered
