"""Works out from the event log why each call missed the cache, and sums up a step."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import TypeAlias, get_args

from .events import CallEvent, Entry
from .jit.signatures import describe_entry, same_value
from .results import Cause, Change, ChangeKind, ClusterStep, Compilation, StepResult

Attribution: TypeAlias = Callable[[Change, int, CallEvent, CallEvent], Change]
"""Adds to the change of one argument, between two calls, what in the graph is behind it."""


class LogReader:
    """Reads a log step by step. With no graph to `attribute` by, it says which argument changed."""

    def __init__(self, attribute: Attribution = lambda change, *_: change) -> None:
        self._attribute = attribute
        self._previous: dict[str, CallEvent] = {}
        self._last_miss: dict[str, Cause] = {}

    def step(self, events: Sequence[CallEvent], host_s: float = 0.0) -> StepResult:
        """The result of the next step, given its events."""
        compiled, missed, by_cluster = [], [], defaultdict(list)
        for event in events:
            by_cluster[event.cluster].append(event)
            if event.cost:
                lines = tuple(f"{e.tensor.short}: {describe_entry(e)}" for e in event.signature)
                compiled.append(Compilation(self._cause(event), lines, **vars(event.cost)))
            elif event.action != "hit":
                missed.append(self._cause(event))
            self._previous[event.function or event.cluster] = event
        clusters = {name: _cluster_step(calls) for name, calls in by_cluster.items()}
        real, total = (sum(e.elements[side] for e in events if e.elements) for side in (0, 1))
        padding = 1 - real / total if total else None
        return StepResult(clusters, tuple(compiled), tuple(missed), host_s, padding)

    def _cause(self, event: CallEvent) -> Cause:
        """A call that repeats one that missed, as under `lazy`, misses for the same reason."""
        cache = event.function or event.cluster
        before = self._previous.get(cache)
        if before is None:
            self._last_miss[cache] = Cause(event.cluster, "first")
        elif changes := self._changes(before, event):
            self._last_miss[cache] = Cause.of(event.cluster, changes)
        return self._last_miss[cache]

    def _changes(self, before: CallEvent, after: CallEvent) -> tuple[Change, ...]:
        """The entries that differ, those with an input to blame first."""
        changes = []
        for index, (old, new) in enumerate(zip(before.signature, after.signature, strict=True)):
            if kind := _difference(old, new):
                change = Change(new.tensor.short, kind, describe_entry(old), describe_entry(new))
                changes.append(self._attribute(change, index, before, after))
        kinds = get_args(ChangeKind)
        return tuple(sorted(changes, key=lambda c: (not c.inputs, kinds.index(c.kind))))


def _difference(old: Entry, new: Entry) -> ChangeKind | None:
    if old.dtype != new.dtype:
        return "dtype"
    if old.shape != new.shape:
        return "shape"
    return None if same_value(old.value, new.value) else "value"


def _cluster_step(events: Sequence[CallEvent]) -> ClusterStep:
    compile_s = sum(event.cost.seconds for event in events if event.cost)
    actions = dict(Counter(event.action for event in events))
    return ClusterStep(actions, compile_s, sum(event.seconds for event in events))
