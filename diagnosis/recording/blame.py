"""Says of each compilation what set it apart from the nearest earlier one."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ...formats.recording import Occurrence, Recording
from .changes import ArgumentChange, changes_between, nearest, operand_moves
from .graphs import graph_of

Reason: TypeAlias = Literal["first", "arguments", "constant", "data", "new-function", "eager", "?"]
"""`constant` is a value that the recording lacks, and `?` is a difference that it does not show."""

_A_HABIT = 3
"""How often one line must make a function, or run an op on a new shape, to be blamed for it."""
_LOOP_OPS = ("scan", "while", "cond")


@dataclass(frozen=True, eq=False)
class Explained:
    """A compilation, a fallback, or the trace of a function that is never compiled."""

    occurrence: Occurrence
    reason: Reason
    seconds: float
    """Its own, and those of the trace that was made for it."""
    earlier: Occurrence | None = None
    changes: Sequence[ArgumentChange] = ()
    """The differences from `earlier` that are to blame."""


def explain_each(recording: Recording) -> list[Explained]:
    items = _misses(recording)
    tracing = {item.trace: item.seconds for item in recording.of("trace") if not item.is_nested}
    remade = dict(_remade(items))
    sizes = Counter(map(_series, items))
    seen: dict[Hashable, list[Occurrence]] = defaultdict(list)
    explained = []
    for item in items:
        earlier = seen[_series(item)]
        seconds = tracing.pop(item.trace, 0.0) + item.seconds * (item.event != "trace")
        other: Occurrence | None
        reason: Reason = "first"
        if earlier:
            other = nearest(earlier, item)
            reason, changes = _why_again(recording, other, item, sizes[_series(item)])
        elif other := remade.get((item.process, item.function.id)):
            reason, changes = "new-function", changes_between(other, item)
        if reason == "first":
            other, changes = None, []
        explained.append(Explained(item, reason, seconds, other, changes))
        if item.event != "fallback":
            earlier.append(item)
    return explained


def _why_again(
    recording: Recording, before: Occurrence, after: Occurrence, misses: int
) -> tuple[Reason, list[ArgumentChange]]:
    """Why a later one of a series of so many `misses` could not use the nearest earlier one."""
    changes = changes_between(before, after)
    if after.function.is_eager:
        if after.function.name in _LOOP_OPS and not changes:
            return "new-function", changes
        # A library that makes weights gives each its shape as a number, and does so once.
        is_set_up = after.library and all(change.aspect != "size" for change in changes)
        return "eager" if misses >= _A_HABIT and not is_set_up else "first", changes
    if after.part.startswith("cluster") and before.trace == after.trace:
        return _within_a_graph(recording, before, after, changes)
    if changes:
        return "arguments", changes
    if after.event == "trace":
        return "first", changes  # A function that makes variables is traced twice.
    is_hidden = any(a.is_constant and a.value is None for a in after.arguments)
    return "constant" if is_hidden else "?", changes


def _misses(recording: Recording) -> list[Occurrence]:
    compiled = {item.function.id for item in recording.occurrences if item.event != "trace"}
    return [
        item
        for item in recording.occurrences
        if item.event != "trace"
        or (item.function.is_users and not item.is_nested and item.function.id not in compiled)
    ]


def _series(item: Occurrence) -> Hashable:
    """The same for the calls that one compilation could have served."""
    line = item.place if item.function.is_eager else None
    return item.process, item.function.id, item.part, line


def _remade(items: Sequence[Occurrence]) -> Iterator[tuple[tuple[str, str], Occurrence]]:
    """Each function that repeats another's code and calling line, with a call of that other."""
    firsts = {(item.process, item.function.id): item for item in reversed(items)}
    copies: dict[Hashable, list[Occurrence]] = defaultdict(list)
    for item in sorted(firsts.values(), key=lambda item: item.time):
        if (function := item.function).defined:
            code = function.name, function.defined, function.wrappers
            copies[item.process, code, item.place].append(item)
    for group in copies.values():
        for before, after in itertools.pairwise(group):
            if len(group) >= _A_HABIT or not changes_between(before, after):
                yield (after.process, after.function.id), before


def _within_a_graph(
    recording: Recording, before: Occurrence, after: Occurrence, changes: list[ArgumentChange]
) -> tuple[Reason, list[ArgumentChange]]:
    """A cluster is only part of its function, so not every argument that changed reaches it.

    The log gives the shapes that it got, but not their names. An argument is blamed if one of
    those changed as it did; if none explains them, the graph says what else can.
    """
    moves, graph = operand_moves(before, after), graph_of(recording, [after])
    shapes = [change for change in changes if change.aspect != "value"]
    values = [
        c for c in changes if c.aspect == "value" and (not graph or graph.consumer_of(c.name))
    ]
    matching = [change for change in shapes if change.move in moves]
    if matching and moves <= {change.move for change in matching}:
        return "arguments", matching
    if graph and graph.sized_by_data and not values and (moves or not shapes):
        return "data", matching
    blamed = values + (matching or shapes)
    return "arguments" if blamed else "?", blamed
