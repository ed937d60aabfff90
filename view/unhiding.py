"""What in a view keeps a node out of the picture."""

from typing import Any

from .diff.union import unite
from .picture import arrangement
from .scene.subject import Subject
from .state import ViewState


def unhiding(subject: Subject, state: ViewState, name: str) -> dict[str, Any]:
    """The least change to the view with which a node of either side is drawn."""
    union = unite(subject.before, subject.after, subject.by_structure)
    changes: dict[str, Any] = {}
    if name not in union.graph:
        return changes
    if name not in {"before": union.before, "after": union.after}.get(state.mode, union.graph):
        changes["mode"] = "diff"
    op = union.graph[name].op
    hiding = {op, union.dialect.kind_of(op).name}
    if not hiding.isdisjoint(state.hidden):
        changes["hidden"] = tuple(item for item in state.hidden if item not in hiding)
    if state.focus:
        part = arrangement(subject, state.replace(**changes)).excerpt
        if name not in part.inlined and name not in part.cards:
            changes |= {"focus": "", "focus_on": ()}
    return changes
