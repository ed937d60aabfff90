"""Follows one instruction, or one kind of them, along XLA's passes."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from ...analysis.hlo.census import read_query
from ...graph.cancelling import stop_if_cancelled
from .stages import XlaStage

_MOST_FOLLOWED = 20
"""Of the copies that one instruction becomes."""


class Touch(NamedTuple):
    """One pass's work on an instruction."""

    stage: int
    """Its index among the stages."""
    name: str
    """What the instruction is called there."""
    what: Literal["added", "changed", "removed"]
    reason: str


class Lifeline(NamedTuple):
    touches: list[Touch]
    became: list[str]
    """The instructions of the last stage that compute its value; none if it was dropped."""


def follow(stages: Sequence[XlaStage], index: int, name: str) -> Lifeline:
    """The whole life of the instruction that has this name in that stage."""
    start, first = _back(stages, index, name, 0)
    touches = []
    if start:
        touches.append(Touch(start, first, "added", stages[start].rewrite.added[first]))
    names = [first]
    for number, stage in list(enumerate(stages))[start + 1 :]:
        stop_if_cancelled()
        touches += (touch for old in names for touch in _touches(stage, number, old))
        names = list(dict.fromkeys(new for old in names for new in _successors(stage, old)))
        del names[_MOST_FOLLOWED:]
    return Lifeline(touches, names)


def name_in(stages: Sequence[XlaStage], index: int, name: str, other: int) -> str | None:
    """What an instruction of one stage is called in another; None if it is not there."""
    if other < index:
        reached, name = _back(stages, index, name, other)
        return name if reached == other else None
    for number in range(index + 1, other + 1):
        stage = stages[number]
        if number == other and _drawn(stage, name) in stage.rewrite.removed:
            return _drawn(stage, name)
        name = next(_successors(stage, name), "")
    return name or None


def _back(stages: Sequence[XlaStage], index: int, name: str, stop: int) -> tuple[int, str]:
    """The earliest stage from `stop` on that has the instruction or its original, and its name."""
    while index > stop:
        stop_if_cancelled()
        stage = stages[index]
        if name in stage.rewrite.added and name not in stage.pairing.copied:
            break
        renamed = (old for old, new in stage.pairing.alignment.items() if new == name)
        index, name = index - 1, stage.pairing.copied.get(name) or next(renamed, name)
    return index, name


def _drawn(stage: XlaStage, old: str) -> str:
    return stage.pairing.renamed.get(old) or stage.pairing.shadowed.get(old, old)


def _copies(stage: XlaStage, old: str) -> list[str]:
    return [new for new, source in stage.pairing.copied.items() if source == old]


def _successors(stage: XlaStage, old: str) -> Iterator[str]:
    if _drawn(stage, old) not in stage.rewrite.removed:
        yield _drawn(stage, old)
    elif old in stage.pairing.replaced:
        yield stage.pairing.replaced[old]
    yield from _copies(stage, old)


def _touches(stage: XlaStage, number: int, old: str) -> Iterator[Touch]:
    name, rewrite = _drawn(stage, old), stage.rewrite
    if name in rewrite.removed:
        yield Touch(number, name, "removed", rewrite.removed[name])
    elif name in rewrite.changed or name != old:
        lines = (rewrite.changed.get(name), f"was {old}" if name != old else None)
        yield Touch(number, name, "changed", "; ".join(filter(None, lines)))
    for copy in _copies(stage, old)[:_MOST_FOLLOWED]:
        yield Touch(number, copy, "added", rewrite.added[copy])


def first_stage_with(stages: Sequence[XlaStage], name: str) -> int | None:
    """The index of the first stage that has an instruction of this name."""
    for index, stage in enumerate(stages):
        is_new = name in stage.rewrite.added or name in stage.pairing.renamed.values()
        if is_new or (not index and name in stage.after):
            return index
    return None


class Appearance(NamedTuple):
    """A stage after which there are more or fewer instructions of some kind."""

    stage: int
    before: int
    after: int


def appearances(stages: Sequence[XlaStage], query: str) -> list[Appearance]:
    """The first is where an opcode or a shape first appears; none if it never does."""
    matches, found, before = read_query(query, stages[0].census), [], 0
    for index, stage in enumerate(stages):
        stop_if_cancelled()
        if (count := stage.census.count(matches)) != before:
            found.append(Appearance(index, before, count))
        before = count
    return found


def say_first(stages: Sequence[XlaStage], query: str, found: Sequence[Appearance]) -> str:
    if not found:
        return f"No stage has any {query}."
    if not found[0].stage:
        return f"The first stage already has {query}."
    return f"{stages[found[0].stage].title} first makes {query} appear."
