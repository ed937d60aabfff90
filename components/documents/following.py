"""Keeps hold of one thing from stage to stage: an instruction, or the graph node behind it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from ...graph import Graph
from ...passes import Stage
from ...passes.hlo import XlaStage
from ...passes.hlo.following import Lifeline, follow, name_in
from ...view.state import ViewState
from .background import Task
from .document import Document


@dataclass(frozen=True)
class XlaPart:
    """The stages that are XLA's."""

    first: int
    """The index of the first of them among all."""
    stages: tuple[XlaStage, ...]

    @staticmethod
    def of(stages: Sequence[Stage]) -> "XlaPart":
        own = tuple(stage for stage in stages if isinstance(stage, XlaStage))
        return XlaPart(len(stages) - len(own), own)

    def index(self, stage: int) -> int:
        """Where a view's stage is among these; negative if it comes before them."""
        return min(stage - self.first, len(self.stages) - 1)


def carried_over(document: Document, state: ViewState, earlier: int) -> ViewState:
    """The view, with what was selected in the `earlier` stage as this stage knows it."""
    stages = document.stages(*state.call)
    part, name = XlaPart.of(stages), state.selected
    old, new = part.index(earlier), part.index(state.stage)
    if state.functions or (old < 0 and new < 0):
        return state
    if old < 0:
        return state.replace(selected=None, origin=name or state.origin)
    if new >= 0:
        return state.replace(selected=name and (name_in(part.stages, old, name, new) or name))
    instruction = part.stages[old].after.nodes.get(name or "")
    nodes = (*(instruction.origin.nodes if instruction else ()), state.origin)
    found = tuple(dict.fromkeys(n for n in nodes if n and n in stages[max(state.stage, 0)].after))
    return state.replace(selected=found[0] if found else None, highlight=found, origin=None)


def with_origin_lit(state: ViewState, graph: Graph) -> ViewState:
    if state.highlight or not state.origin:
        return state
    return state.replace(highlight=made_from(graph, state.origin))


def made_from(graph: Graph, name: str) -> tuple[str, ...]:
    return tuple(node.name for node in graph if name in node.origin.nodes)


@functools.lru_cache(8)
def lifeline_of(stages: tuple[XlaStage, ...], index: int, name: str) -> Task[Lifeline]:
    """Following reads every stage, which takes a while in a large dump."""
    return Task(lambda: follow(stages, index, name))
