"""Works out ahead of time which of a loop's tensors are dead, so that an iteration need not.

In an ordinary iteration every loop variable is live, and the `LoopCond` decides all else. Its
`Merge`, `Switch` and `NextIteration` nodes then only hand tensors on, and need no task.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from ..graph import Node
from ..graph.facts import ENTER_OPS, EXIT_OPS, MERGE_OPS, NEXT_ITERATION_OPS
from .activation import Values
from .host import Host
from .replay import Item
from .routing import scalar
from .schedule import (
    COPYING_OPS,
    MAY_GIVE_DEAD,
    Frame,
    Gatherer,
    Task,
    free_after_last_use,
    gatherer,
)

Arrange: TypeAlias = Callable[[Sequence[Task | Frame]], Sequence[Item]]

_BORDER_OPS = ENTER_OPS | EXIT_OPS | NEXT_ITERATION_OPS
"""Their control outputs are read in another frame or iteration."""


class Rest(NamedTuple):
    """What is left of an iteration once its condition is known."""

    items: Sequence[Item]
    carried: Gatherer
    """Finds each of the frame's `carries` at the end."""
    frees: tuple[int, ...]
    """The slots that may still be filled by then."""


@dataclass(frozen=True, eq=False)
class Iteration:
    needs: Gatherer
    """It is right only if these slots are filled."""
    head: Sequence[Item]
    condition: tuple[Node, int] | None
    """The `LoopCond`, and the slot that the head leaves its value in."""
    rests: tuple[Rest, Rest]
    """For a false condition and for a true one."""

    def goes_on(self, host: Host, slots: Values) -> bool:
        if self.condition is None:
            return True
        node, slot = self.condition
        return bool(scalar(host, node, slots[slot]))


class Iterations(NamedTuple):
    first: Iteration
    later: Iteration
    general: Iteration
    """It assumes nothing, and gives every task its turn."""


def iterations(frame: Frame, arrange: Arrange, watched: bool) -> Iterations:
    sources = tuple(source for source, _ in frame.carries)
    targets = [target for _, target in frame.carries]
    rest = Rest([], gatherer(sources), sources)
    general = Iteration(gatherer(()), frame.items, None, (rest, rest))
    if watched:
        return Iterations(general, general, general)
    first = _assuming(frame, frame.entries, targets, arrange)
    later = _assuming(frame, targets, frame.entries, arrange)
    return Iterations(first or general, later or general, general)


def _assuming(
    frame: Frame, filled: Sequence[int], empty: Sequence[int], arrange: Arrange
) -> Iteration | None:
    """None unless the loop has one condition, which is then sure to be live."""
    found = [i for i, item in enumerate(frame.items) if _is_op(item, "LoopCond")]
    if len(found) != 1:
        return None
    before, decision, after = (
        frame.items[: found[0]],
        frame.items[found[0]],
        frame.items[found[0] :],
    )
    assert isinstance(decision, Task)
    needs = (*filled, *frame.invariants)
    rests = []
    for goes_on in (False, True):
        known = _Known(needs, empty)
        head = known.remaining(before)
        if known.doubts(decision) or decision.dereferences:
            return None
        condition = known.origin(decision.reads[0])
        known.choice = condition, goes_on
        rests.append(_rest(frame, known.remaining(after), known, arrange))
    return Iteration(
        gatherer(needs), arrange(head), (decision.node, condition), (rests[0], rests[1])
    )


def _is_op(item: Task | Frame, op: str) -> bool:
    return isinstance(item, Task) and item.node.op == op


def _rest(frame: Frame, items: list[Task | Frame], known: _Known, arrange: Arrange) -> Rest:
    carried = tuple(known.origin(source) for source, _ in frame.carries)
    free_after_last_use(items, {*carried, *frame.invariants})
    own = {*_freed(frame.items), *(source for source, _ in frame.carries)}
    frees = tuple(own.difference(known.unfilled, _freed(items)))
    return Rest(arrange(items), gatherer(carried), frees)


def _freed(items: Iterable[Task | Frame]) -> Iterable[int]:
    return (slot for item in items if isinstance(item, Task) for slot in item.frees)


class _Known:
    """What is certain of each slot, as one iteration goes along."""

    def __init__(self, live: Iterable[int], dead: Iterable[int]) -> None:
        self._live, self._dead = set(live), set(dead)
        self._origins: dict[int, int] = {}
        self.unfilled = set(dead)
        """The slots that no remaining task writes."""
        self.choice: tuple[int, bool] | None = None
        """The condition's slot and its value."""

    def origin(self, slot: int) -> int:
        return self._origins.get(slot, slot)

    def doubts(self, task: Task) -> set[int]:
        """Its guards that are not sure to be live."""
        return set(map(self.origin, task.guards)) - self._live

    def remaining(self, items: Iterable[Task | Frame]) -> list[Task | Frame]:
        tasks = (item if isinstance(item, Frame) else self._remainder(item) for item in items)
        return [task for task in tasks if task]

    def _remainder(self, task: Task) -> Task | None:
        """What a task still has to do when the iteration runs."""
        doubts, reads = self.doubts(task), tuple(map(self.origin, task.reads))
        signals = () if task.signals is None else (task.signals,)
        if doubts & self._dead:
            self._kill(*signals, *(slot for _, slot in task.writes))
            return None
        op = task.node.op
        if doubts or (op in MERGE_OPS and self._live.isdisjoint(reads)):
            return dataclasses.replace(task, reads=reads, guards=tuple(doubts), frees=[])
        self._live.update(signals)
        kept_signal = task.signals if op in _BORDER_OPS else None
        if kept_signal is None:
            self.unfilled.update(signals)
            if (passed := self._passed_on(task, reads)) is not None:
                self._share(task, passed)
                return None
        if op not in MAY_GIVE_DEAD:
            self._live.update(slot for _, slot in task.writes)
        return dataclasses.replace(task, reads=reads, guards=(), signals=kept_signal, frees=[])

    def _passed_on(self, task: Task, reads: tuple[int, ...]) -> dict[int, int] | None:
        """The slot behind each live output, if the task computes nothing."""
        op = task.node.op
        if task.dereferences:
            return None
        if op in COPYING_OPS or op in NEXT_ITERATION_OPS or op in ("LoopCond", "NoOp"):
            return dict(enumerate(reads))
        if op in ("Switch", "RefSwitch") and self.choice and self.choice[0] == reads[1]:
            return {int(self.choice[1]): reads[0]}
        if op in MERGE_OPS and all(port == 0 for port, _ in task.writes):
            first = next(slot for slot in reads if slot not in self._dead)
            return {0: first} if first in self._live else None
        return None

    def _share(self, task: Task, passed: dict[int, int]) -> None:
        for port, slot in task.writes:
            if port in passed:
                self._origins[slot] = passed[port]
                self.unfilled.add(slot)
            else:
                self._kill(slot)

    def _kill(self, *slots: int) -> None:
        self._dead.update(slots)
        self.unfilled.update(slots)
