"""Finds the blocks of a model that its scopes do not spell out, and those that are alike."""

import itertools
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from .flow import Flow
from .members import Group, Member
from .tidying import with_loose_runs

CROWD = 12
"""More children than this are too many to take in."""
LONGEST_SERIES = 8
_MOST_SEARCHED, _LONGEST_PERIOD = 600, 48
_SMALLEST_BLOCK = 3
_STEM = re.compile(r"(.*?\d[^\W_]*|[^\W_]+)(?=[_.-].*[^\W\d_])")
"""A name up to its first numbered word, or else its first word, if a further word follows."""


class Likeness(NamedTuple):
    """A group's place, from 1, among its siblings of the same structure. A series has several."""

    first: int
    last: int
    among: int

    def __str__(self) -> str:
        places = f"{self.first}" if self.first == self.last else f"{self.first}–{self.last}"
        return f"{places} of {self.among} alike"


def in_blocks(flow: Flow, group: Group, children: Sequence[Member]) -> list[Member]:
    """The children, which are in order, with a crowd of them gathered by name or by repetition."""
    if group.kind == "frame":  # A loop's skeleton must not go into a block.
        return with_loose_runs(flow, group, children)
    if len(children) > CROWD:
        children = _by_stem(group, children)
    if group.kind != "block":
        children = with_loose_runs(flow, group, children)
    children = _in_series(group, children)
    if CROWD < len(children) <= _MOST_SEARCHED:
        numbers: dict[Hashable, int] = {}
        structures = [numbers.setdefault(flow.structure(c), len(numbers)) for c in children]
        children = _in_series(group, _by_period(group, children, structures))
    return children


def likenesses(flow: Flow, children: Iterable[Member]) -> Mapping[Group, Likeness]:
    """Of these children, and of the parts of any series among them."""
    series = [c for c in children if isinstance(c, Group)]
    groups = [p for g in series for p in (g.parts if g.kind == "series" else (g,))]
    by_size = defaultdict(list)
    for group in groups:
        if isinstance(group, Group) and (size := len(flow.essence(group))) > 1:
            by_size[size].append(group)
    alike = defaultdict(list)
    for group in itertools.chain(*(same for same in by_size.values() if len(same) > 1)):
        alike[flow.structure(group)].append(group)
    found = {}
    for same in (same for same in alike.values() if len(same) > 1):
        found.update({group: Likeness(n, n, len(same)) for n, group in enumerate(same, 1)})
        for whole in series:
            if whole.kind == "series" and set(whole.parts) <= set(same):
                first = next(n for n, group in enumerate(same, 1) if group is whole.parts[0])
                found[whole] = Likeness(first, first + len(whole.parts) - 1, len(same))
    return found


def unnumbered(title: str) -> str:
    return re.sub(r"[_.-]*\d+(?=$| )", "", title)


def _by_stem(group: Group, children: Sequence[Member]) -> list[Member]:
    """Keras has no scope for a block, but names its layers after it."""
    known = group.title if group.kind == "block" else ""
    stems = {}
    for index, child in enumerate(children):
        name = group.name_of(child)
        if name.startswith(known) and (stem := _STEM.match(name, len(known))):
            stems[index] = known + stem[0]
    gathered: list[Member] = []
    done = 0
    for title, same in itertools.groupby(stems, stems.__getitem__):
        indices = list(same)
        parts = children[indices[0] : indices[-1] + 1]
        sorts = {unnumbered(group.name_of(children[index])) for index in indices}
        if len(sorts) >= _SMALLEST_BLOCK and len(parts) < min(2 * len(indices), len(children)):
            block = group.gather("block", f"block:{group.scope}{title}", title, parts)
            gathered += [*children[done : indices[0]], block]
            done = indices[-1] + 1
    return [*gathered, *children[done:]]


def _by_period(group: Group, children: Sequence[Member], structures: Sequence[int]) -> list[Member]:
    """Makes a block of each turn of a pattern that repeats, the longest stretch first."""
    stretches = []
    for period in range(1, min(_LONGEST_PERIOD, len(children) // 2) + 1):
        start = 0
        for repeats, same in itertools.groupby(map(int.__eq__, structures, structures[period:])):
            length = len(list(same))
            if repeats and length >= period:
                stretches.append((-(length + period), period, start))
            start += length
    taken: set[int] = set()
    blocks: dict[int, Member] = {}
    inside: set[int] = set()
    for span, period, start in sorted(stretches):
        free = [index for index in range(start, start - span) if index not in taken]
        turns = len(free) // period
        if turns > 1 and free[-1] - free[0] < len(free):
            covered = free[: turns * period]
            taken.update(covered)
            if period >= _SMALLEST_BLOCK or (period > 1 and turns > 2):
                inside.update(covered)
                blocks |= {
                    i: group.run(children[i : i + period], "block") for i in covered[::period]
                }
    kept = ((i, child) for i, child in enumerate(children) if i in blocks or i not in inside)
    return [blocks.get(index, child) for index, child in kept]


def _in_series(group: Group, children: Sequence[Member]) -> list[Member]:
    """Of many in a row that differ only in their number, the first stands for all the rest."""

    def pattern(child: Member) -> Hashable:
        if isinstance(child, str) or child.kind not in ("scope", "block"):
            return child
        return unnumbered(child.title)

    gathered: list[Member] = []
    for _, same in itertools.groupby(children, pattern):
        first, *rest = same
        gathered += (
            [first, group.run(rest, "series")] if len(rest) >= LONGEST_SERIES else [first, *rest]
        )
    return gathered
