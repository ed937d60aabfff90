"""The selected node, with everything around it that the node panel reads."""

from dataclasses import dataclass

from dash import html

from ....analysis.shapes import Shapes
from ....graph import Graph, Node, TensorRef, TensorType
from ....graph.functions import functions_of
from ....view import Subject
from ....view.diff.differences import differences
from ...server.canvas_scene import subject_of
from ...widgets.elements import LISTED, Child, hint, section, sets_view
from ...widgets.showing import TabContext


@dataclass(frozen=True, eq=False)
class Inspection:
    showing: TabContext
    subject: Subject
    graph: Graph
    """The side of the subject that the node is taken from."""
    node: Node

    @property
    def shapes(self) -> Shapes:
        return self.subject.shapes(self.graph)

    @property
    def has_records(self) -> bool:
        """Whether what the pass recorded about the node describes it as it is shown."""
        return self.graph is self.subject.after and not self.subject.functions

    def type_of(self, ref: TensorRef) -> TensorType:
        recorded = self.subject.types.get(ref) if self.has_records else None
        return recorded or self.shapes[ref].type


def inspect(showing: TabContext, name: str) -> Inspection | None:
    """The selected node and its surroundings; None if neither side of the stage has it."""
    subject = subject_of(showing.document, showing.view)
    sides = (subject.after, subject.before)
    for graph in reversed(sides) if showing.view.mode == "before" else sides:
        if name in graph:
            return Inspection(showing, subject, graph, graph[name])
    return None


def what_differs(seen: Inspection) -> Child:
    """While two graphs are compared: how the other one has this node."""
    view = seen.showing.view
    if view.against is None:
        return None
    found = differences(seen.subject.before, seen.subject.after)
    own = (d for d in found if d.subject == seen.node.name and d.function is None)
    lines: list[Child] = [html.P(line) for decision in own for line in decision.reason.split("; ")]
    return section("Differences", *lines or [hint("It is the same in both graphs.")])


def body_buttons(seen: Inspection) -> Child:
    names = functions_of(seen.node, seen.graph)
    buttons = [
        html.Button(
            f"Open {name}",
            className="button",
            **sets_view(functions=[*seen.subject.functions, name]),
        )
        for name in names[:LISTED]
    ]
    return html.Div(buttons, className="actions") if names else None
