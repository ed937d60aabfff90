"""The selected node, with everything around it that the node panel reads."""

from __future__ import annotations

from dataclasses import dataclass

from ..graph import Graph, Node, TensorRef, TensorType
from ..passes import Stage
from ..passes.analysis.shapes import Shapes, infer_shapes
from ..view.state import ViewState
from .documents import Document, documents
from .showing import Showing


@dataclass(frozen=True, eq=False)
class Inspection:
    document: Document
    view: ViewState
    stage: Stage
    graph: Graph
    """The top level or the body that holds the node."""
    node: Node
    shapes: Shapes
    is_result: bool
    """Whether the node is as the stage left it, so that the pass's records apply to it."""

    def type_of(self, ref: TensorRef) -> TensorType:
        known = self.stage.result.types.get(ref) if self.has_records else None
        return known or self.shapes[ref].type

    @property
    def has_records(self) -> bool:
        return self.is_result and self.view.function is None


def inspect(showing: Showing) -> Inspection | None:
    """None if nothing is selected, or neither side of the stage has the node."""
    document, view, stage = showing.document, showing.view, showing.stage
    before = stage.before
    if view.against is not None:
        other = documents.get(view.against_document or view.document or document.key)
        before = other.stage(view.against, view.step, view.cluster).after
    for top in (before, stage.after) if view.mode == "before" else (stage.after, before):
        if view.function and view.function not in top.functions:
            continue
        graph = top.body(view.function) if view.function else top
        if view.selected is not None and view.selected in graph:
            shapes = _body_shapes(top, document.shapes(top, view.step), view.functions)
            node, is_result = graph[view.selected], top is stage.after
            return Inspection(document, view, stage, graph, node, shapes, is_result)
    return None


def called_functions(graph: Graph, node: Node) -> list[str]:
    return [name for name in (node.op, *node.function_names) if name in graph.functions]


def _body_shapes(graph: Graph, shapes: Shapes, functions: tuple[str, ...]) -> Shapes:
    """Each body as its first caller sees it."""
    for function in filter(graph.functions.__contains__, functions):
        caller = next((n for n in graph if function in called_functions(graph, n)), None)
        graph = graph.body(function)
        shapes = shapes.call(caller.name, function) if caller else infer_shapes(graph)
    return shapes
