"""Everything about the selected HLO instruction, and its life along XLA's passes."""

from collections.abc import Iterator, Sequence

from dash import html
from dash.development.base_component import Component

from ....graph.hlo import HloNode
from ....graph.hlo.flattening import INSIDE
from ....passes.hlo.following import Lifeline, Touch
from ...documents.background import Task
from ...documents.following import XlaPart, lifeline_of
from ...widgets.elements import (
    LISTED,
    Child,
    Fact,
    clipped,
    code,
    error_notice,
    facts,
    hint,
    left_out,
    node_link,
    section,
    sets_view,
    waiting,
)
from ...widgets.showing import TabContext
from ...widgets.source import source_view
from .inspection import Inspection, body_buttons

_PATIENCE_S = 1.0


def instruction_view(seen: Inspection, node: HloNode) -> list[Child]:
    item, graph = node.instruction, seen.graph
    attributes = [(name, code(clipped(value))) for name, value in item.attributes.items()]
    members = (
        [other.name for other in graph if other.get(INSIDE) == node.name] if node.boxes else []
    )
    readers = [
        edge.target for edge in graph.consumers(node.name) if edge.target != node.get(INSIDE)
    ]
    return [
        html.H2(item.opcode),
        html.P(f"%{item.name}", className="node-name"),
        facts(_whereabouts(seen, node)),
        source_view(node.origin.source, seen.showing.document.model),
        body_buttons(seen),
        _history(seen.showing),
        _neighbours(seen, "Holds", members),
        None if members else _neighbours(seen, "Operands", node.sources),
        _neighbours(seen, "Read by", list(dict.fromkeys(readers))),
        section("Attributes", facts(attributes)) if attributes else None,
        section("As text", html.Pre(clipped(str(item)), className="instruction")),
    ]


def _whereabouts(seen: Inspection, node: HloNode) -> Iterator[Fact]:
    item, view = node.instruction, seen.showing.view
    yield "Shape", code(clipped(item.shape) or "not given")
    if item.literal:
        yield "Value" if node.op == "constant" else "Number", code(clipped(item.literal))
    if around := node.get(INSIDE):
        yield "Inside", node_link(around)
    if item.op_name:
        yield "op_name", code(clipped(item.op_name))
    stages = seen.showing.document.stages(view.step, view.cluster)
    for name in node.origin.nodes[:LISTED]:
        if (index := next((i for i, s in enumerate(stages) if name in s.after), None)) is not None:
            shown = {"stage": index, "functions": [], "origin": None, "highlight": [name]}
            yield "From the node", node_link(name, None, **shown)


def _neighbours(seen: Inspection, title: str, names: Sequence[str]) -> Child:
    rows = [(seen.graph[name].op, node_link(name)) for name in names[:LISTED]]
    return section(title, facts(rows), left_out(len(names))) if rows else None


def following(showing: TabContext) -> Task[Lifeline] | None:
    """The task that follows the selection, if that is an instruction in one of several stages."""
    view = showing.view
    part = showing.xla_part
    index, name = part.index(view.stage), view.selected
    if index < 0 or len(part.stages) < 2 or view.functions or name is None:
        return None
    stage = part.stages[index]
    return (
        lifeline_of(part.stages, index, name)
        if name in stage.after or name in stage.before
        else None
    )


def _history(showing: TabContext) -> Child:
    if (task := following(showing)) is None:
        return None
    task.settle(_PATIENCE_S)
    if not (lifeline := task.value):
        state = (
            error_notice(task.error) if task.error else waiting("Following it through every pass…")
        )
        return section("History", state)
    part = showing.xla_part
    last = part.first + len(part.stages) - 1
    ends = [node_link(name, None, stage=last, mode="after") for name in lifeline.became]
    return section(
        "History",
        *(_touch(part, touch) for touch in lifeline.touches[:LISTED]),
        left_out(len(lifeline.touches)) if lifeline.touches else hint("No pass touches it."),
        facts([("In the end", html.Div(ends, className="links") if ends else "gone")]),
    )


def _touch(part: XlaPart, touch: Touch) -> Component:
    title = html.Strong(f"{touch.what.capitalize()} by {part.stages[touch.stage].title}")
    shows = sets_view(stage=part.first + touch.stage, mode="diff", selected=touch.name)
    line = html.Span(f"{touch.name}: {touch.reason}")
    return html.Button([title, line], className=f"decision {touch.what}", **shows)
