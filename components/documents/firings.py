"""One execution of a document's graph, and what lies on its edges at each moment of it."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ...formats import require_workload
from ...graph import TensorRef
from ...graph.facts import EXIT_OPS, NEXT_ITERATION_OPS
from ...view.state import ViewState
from .background import Task
from .document import Document

if TYPE_CHECKING:
    from ...runtime import Firing, Trace

_LONGEST_LABEL = 18


@functools.lru_cache(4)
def trace_of(document: Document, step: int) -> Task[Trace]:
    def trace() -> Trace:
        from ...runtime import trace_step

        program = document.program.wait()
        require_workload(program)
        return trace_step(program, min(max(step, 0), len(program.workload) - 1))

    return Task(trace)


def at_firing(document: Document, state: ViewState) -> ViewState:
    """The view with its firing's node lit, in the body that the node lies in."""
    firings = trace_of(document, state.step).wait().firings
    if state.firing is None or not firings:
        return state
    firing = firings[min(state.firing, len(firings) - 1)]
    functions = (firing.function,) if firing.function else ()
    return state.replace(highlight=(firing.node,), functions=functions)


def flow_at(document: Document, state: ViewState) -> Mapping[TensorRef, str | None]:
    firings = trace_of(document, state.step).wait().firings
    return flow(firings[: (state.firing or 0) + 1], state.function)


def flow(firings: Sequence[Firing], function: str | None) -> dict[TensorRef, str | None]:
    """A body's tensors in the last firing's iteration: a small value, "" if large, None if dead."""
    now = firings[-1].frames if firings else ()
    latest = {firing.node: firing for firing in firings if firing.function == function}
    found: dict[TensorRef, str | None] = {}
    for firing in latest.values():
        # These two hand their value on to a later iteration, or to the loop around.
        hands_on = firing.op in NEXT_ITERATION_OPS or firing.op in EXIT_OPS
        if firing.frames == now[: len(firing.frames)] or (hands_on and not firing.dead):
            for port, shown in enumerate((None, None) if firing.dead else firing.outputs):
                found[TensorRef(firing.node, port)] = shown and _label(shown)
    return found


def _label(shown: str) -> str:
    value = shown.partition(" = ")[2]
    return value if len(value) <= _LONGEST_LABEL else ""
