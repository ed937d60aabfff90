"""Finds the stage that a view means: its own, and the one that it is compared with."""

import sys
from collections.abc import Sequence

from ...passes import Stage
from ...view.state import ViewState
from .document import Document
from .outline import outline
from .registry import documents

_PATIENCE_S = 0.3
_LAST = sys.maxsize


def is_ready(document: Document, state: ViewState) -> bool:
    """Whether those stages have ended, or soon do. A request must not hold a thread for long."""
    if state.stage_like and not _has_named(document, state, state.stage_like[-1]):
        return False
    if not _has_ended(document, state, max(state.stage, state.against or 0)):
        return False
    if not state.against_document:
        return True
    name = document.stage(state.stage, *state.call).name
    return _has_named(other_document(document, state), state, name)


def on_existing_step(document: Document, state: ViewState) -> ViewState:
    """The view on a step that the workload has, so that its control names what is shown."""
    if state.step:
        document.program.settle()
        steps = len(document.program.value.workload) if document.program.value else 0
        state = state.replace(step=min(state.step, max(steps - 1, 0)))
    return state


def on_named_stage(document: Document, state: ViewState) -> ViewState:
    """The view with a number in place of `stage_like`, and none past the end of the list."""
    stages = document.stages(*state.call)
    index = _like(stages, state.stage_like) if state.stage_like else state.stage
    rows = outline(document, *state.call)  # A stage that failed has one too, which gives the cause.
    return state.replace(stage=min(index, len(rows) - 1), stage_like=())


def other_document(document: Document, state: ViewState) -> Document:
    """The other graph, under this one's passes and, if it has none and that fits, its workload."""
    other = documents.get(state.against_document or "")
    if other.model.is_hlo or document.model.is_hlo:
        return other
    if other.selection.feeds is None and not other.selection.inputs:
        fed = documents.revise(other, document.selection, document.choice, document.policy)
        fed.program.settle()
        if not fed.program.error:
            return fed
    return documents.revise(other, None, document.choice, document.policy)


def stage_against(document: Document, state: ViewState) -> Stage:
    """In another document it is the stage of the same name, or else the last such before it."""
    if not state.against_document:
        return document.stage(state.against or 0, *state.call)
    names = [stage.name for stage in document.stages(*state.call)[: state.stage + 1]]
    other = other_document(document, state)
    while not _has_named(other, state, names[-1]):
        pass  # Each look waits a while.
    stages = other.stages(*state.call)
    return stages[_like(stages, names)]


def _like(stages: Sequence[Stage], names: Sequence[str]) -> int:
    """The index of the last of the names that is there. XLA repeats passes, so they are counted."""
    for position, name in reversed(list(enumerate(names))):
        if found := [index for index, stage in enumerate(stages) if stage.name == name]:
            return found[min(names[:position].count(name), len(found) - 1)]
    return 0


def _has_named(document: Document, state: ViewState, name: str) -> bool:
    """Whether that stage has ended, or will never come."""

    def is_there() -> bool:
        return any(stage.name == name for stage in document.stages(*state.call))

    return is_there() or _has_ended(document, state, _LAST) or is_there()


def _has_ended(document: Document, state: ViewState, index: int) -> bool:
    def is_there() -> bool:
        return index < len(document.stages(*state.call))

    if is_there():
        return True
    for task in (document.passes, document.compile_time(state.step)):
        task.settle(_PATIENCE_S)
        if not task.done:
            return is_there()
    if not state.xla:
        return True
    (xla := document.xla(state.step, state.cluster)).settle(_PATIENCE_S)
    return xla.done or is_there()
