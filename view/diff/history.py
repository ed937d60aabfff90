"""Which passes made, changed or removed a node."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ...analysis.comparing import compare_nodes
from ...passes import Stage
from .comparison import body_or_nothing


@dataclass(frozen=True, slots=True)
class Event:
    stage: int
    """Its index among the stages."""
    pass_name: str
    what: Literal["added", "changed", "removed"]
    details: tuple[str, ...]
    """What changed, then the pass's reasons."""


def node_history(stages: Sequence[Stage], name: str, function: str | None = None) -> list[Event]:
    events = (_event(index, stage, name, function) for index, stage in enumerate(stages))
    return [event for event in events if event]


def _event(index: int, stage: Stage, name: str, function: str | None) -> Event | None:
    old, new = (
        (body_or_nothing(graph, function) if function else graph).nodes.get(name)
        for graph in (stage.before, stage.after)
    )
    if old is new:
        return None
    reasons = tuple(
        f"{decision.subject}: {decision.reason}"
        for decision in stage.decisions
        if decision.applied
        and decision.function == function
        and (name == decision.subject or name in decision.added or name in decision.removed)
    )
    if old is None or new is None:
        return Event(index, stage.name, "added" if new else "removed", reasons)
    change = compare_nodes(old, new)
    return Event(index, stage.name, "changed", (*change.describe(), *reasons)) if change else None
