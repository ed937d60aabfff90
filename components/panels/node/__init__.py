"""Everything about the selected node."""

from collections.abc import Iterator

import numpy as np
from dash import Dash, Output, html
from dash.development.base_component import Component

from ....analysis.frames import infer_frames
from ....analysis.must_be_const import PathStep, must_be_const
from ....graph import Constant, Edge, NDArray, TensorRef
from ....graph.hlo import HloNode
from ....graph.ports import input_ports, output_ports
from ....graph.text import format_attr
from ....passes import Kind
from ....view.diff.history import Event, node_history
from ...documents.following import made_from
from ...widgets.elements import (
    LISTED,
    Child,
    Fact,
    clipped,
    code,
    empty_state,
    facts,
    hint,
    left_out,
    node_link,
    section,
    sets_view,
)
from ...widgets.panel import Panel, Place
from ...widgets.polling import Poll
from ...widgets.showing import STAGE_FIELDS, STAGES_ENDED, TabContext, on_showing, view_on
from ...widgets.source import source_view
from .inspection import Inspection, body_buttons, inspect, what_differs
from .instruction import following, instruction_view
from .records import draw_records

_POLL = Poll("node-poll")
_SHORT_VALUE = 8
_MAX_EXPANDED = 1 << 20
"""A larger constant is shown by its first values, since the file may not hold them all."""


def layout() -> Component:
    return html.Div([html.Div(_nothing_selected(), id="node"), _POLL.timer()])


def _nothing_selected() -> Component:
    text = "Click a node to see its operands, its attributes and what each pass did to it."
    return empty_state("No node is selected", text)


def node_view(showing: TabContext) -> list[Child]:
    name = showing.view.selected
    if name is None:
        return [_nothing_selected()]
    seen = inspect(showing, name)
    if seen is None:
        return [
            html.H2(name),
            hint("This node is not in the graph at this stage."),
            _history(showing),
        ]
    if isinstance(seen.node, HloNode):
        return instruction_view(seen, seen.node)
    return [
        html.H2(seen.node.op),
        html.P(name, className="node-name"),
        facts([*_outputs(seen), *_whereabouts(seen)]),
        what_differs(seen),
        source_view(seen.node.origin.source, showing.document.model),
        body_buttons(seen),
        _into_xla(seen),
        _why_constant(seen),
        *draw_records(seen),
        _value(seen),
        _inputs(seen),
        _consumers(seen),
        _attributes(seen),
        _history(showing),
    ]


def _typed(seen: Inspection, ref: TensorRef) -> str:
    """The type in the chosen step, and the value too if it is known and short."""
    value = seen.shapes[ref].value
    if value is None or value.size > _SHORT_VALUE:
        return str(seen.type_of(ref))
    return f"{seen.type_of(ref)} = {' '.join(_format(value).split())}"


def _format(value: NDArray) -> str:
    return np.array2string(value, max_line_width=44, precision=4, separator=", ", threshold=128)


def _outputs(seen: Inspection) -> Iterator[Fact]:
    ports = output_ports(seen.node, seen.graph.functions)
    for number, port in enumerate(ports[:LISTED]):
        label = "Output" if len(ports) == 1 else f"{number}: {port.label}"
        yield label, code(_typed(seen, seen.node.output(number)))
    if len(ports) > LISTED:
        yield "", left_out(len(ports))


def _whereabouts(seen: Inspection) -> Iterator[Fact]:
    node = seen.node
    if frames := infer_frames(seen.graph).frames(node.name):
        yield "Frames", " › ".join(frames)
    if node.cluster:
        selects = sets_view(cluster=node.cluster)
        yield "Cluster", html.Button(node.cluster, className="node-link", **selects)
    elif seen.graph.clusters:
        yield "Cluster", "none: it runs on the host"
    if node.origin.nodes:
        yield "Made from", code(", ".join(node.origin.nodes[:LISTED]))
    if node.device:
        yield "Device", node.device
    if seen.subject.functions:
        yield "Function", seen.subject.functions[-1]


def _into_xla(seen: Inspection) -> Child:
    """For a node that is compiled in this step: the way to its instructions."""
    document, view = seen.showing.document, seen.showing.view
    compiled = document.compile_time(view.step).clusters
    if seen.subject.functions or not compiled:
        return None
    cluster = next((name for name in _clusters_of(seen) if name in compiled), None)
    if cluster is None:
        return None
    first = len(document.stages(view.step, cluster))
    shows = sets_view(xla=True, cluster=cluster, stage=first, selected=None, origin=seen.node.name)
    return html.Div(html.Button("Light its HLO", className="button", **shows), className="actions")


def _clusters_of(seen: Inspection) -> Iterator[str | None]:
    """Where it may have ended up. The last resort reads the whole graph."""
    yield seen.showing.stage.cluster
    passed, name = seen.showing.document.passes.wait(), seen.node.name
    if name in passed:
        yield passed[name].cluster
    yield from (passed[heir].cluster for heir in made_from(passed, name))


def _why_constant(seen: Inspection) -> Child:
    analysis, name = must_be_const(seen.graph), seen.node.name
    if name not in analysis:
        return None
    path = analysis.path(name)
    shows = sets_view(overlay="must-be-const", highlight=analysis.local_path(name))
    return html.Div(
        [
            html.Strong("Must be constant"),
            html.P(f"XLA needs its value while compiling, for {analysis.operand(name)}."),
            html.Div(list(_path_links(seen, path[:LISTED])), className="path"),
            left_out(len(path)),
            html.Button("Light the path", className="link", **shows),
        ],
        className="notice notice-constant",
    )


def _path_links(seen: Inspection, path: tuple[PathStep, ...]) -> Iterator[Component]:
    functions = seen.subject.functions
    for step in path:
        if step.function and (step.function,) != functions[-1:]:
            functions = (*functions, step.function)
        yield node_link(step.node, functions=functions)


def _value(seen: Inspection) -> Child:
    constant = seen.graph.constant(seen.node.output())
    if constant is None or constant.size <= _SHORT_VALUE:
        return None
    return section("Value", html.Pre(_format_constant(constant), className="tensor-value"))


def _format_constant(constant: Constant) -> str:
    if constant.size > _MAX_EXPANDED and len(constant.stored) < constant.size:
        return format_attr(constant, _SHORT_VALUE)
    return clipped(_format(constant.array))


def _inputs(seen: Inspection) -> Child:
    node = seen.node
    ports = input_ports(node, seen.graph.functions)
    rows: list[Fact] = [
        (port.label, [node_link(ref.node, ref.short), code(_typed(seen, ref))])
        for port, ref in zip(ports[:LISTED], node.inputs, strict=False)
    ]
    rows += [("control", node_link(name, f"^{name}")) for name in node.controls[:LISTED]]
    total = len(node.inputs) + len(node.controls)
    return section("Inputs", facts(rows), left_out(total, len(rows))) if rows else None


def _consumers(seen: Inspection) -> Child:
    edges = seen.graph.consumers(seen.node.name)
    rows: list[Fact] = [(_operand(seen, edge), node_link(edge.target)) for edge in edges[:LISTED]]
    if any(ref.node == seen.node.name for ref in seen.graph.outputs):
        rows.append(("result", "of the function" if seen.subject.functions else "of the graph"))
    return section("Consumers", facts(rows), left_out(len(edges))) if rows else None


def _operand(seen: Inspection, edge: Edge) -> str:
    if edge.is_control:
        return "control"
    label = input_ports(seen.graph[edge.target], seen.graph.functions)[edge.slot].label
    return f":{edge.port} as {label}" if edge.port else f"as {label}"


def _attributes(seen: Inspection) -> Child:
    node = seen.node
    values = {**(node.facts.defaults if node.facts else {}), **node.attrs}
    if seen.graph.constant(node.output()) is not None:
        del values["value"]
    rows: list[Fact] = []
    for name in sorted(values, key=lambda name: (name.startswith("_"), name)):
        text = clipped(format_attr(values[name], _SHORT_VALUE))
        default = None if name in node.attrs else html.Span("default", className="tag")
        rows.append((name, [code(text), default]))
    return section("Attributes", facts(rows)) if rows else None


def _history(showing: TabContext) -> Child:
    view = showing.view
    stages = [s for s in showing.document.stages(view.step, view.cluster) if s.kind is not Kind.XLA]
    events = node_history(stages, view.selected or "", view.function)
    return section("History", *map(_event, events)) if events else None


def _event(event: Event) -> Component:
    title = html.Strong(f"{event.what.capitalize()} by {event.pass_name}")
    lines = [html.Span(line) for line in event.details[:LISTED]]
    shows = sets_view(stage=event.stage, mode="diff")
    return html.Button([title, *lines], className=f"decision {event.what}", **shows)


def register(app: Dash) -> None:
    fields = (*STAGE_FIELDS, "selected", "functions", "mode")

    @app.callback(Output("node", "children"), _POLL.ticks, STAGES_ENDED, *view_on(*fields))
    @on_showing
    def show_node(showing: TabContext) -> list[Child]:
        task = following(showing)
        was_done, content = task is None or task.done, node_view(showing)
        if not was_done:
            _POLL.again()
        return content


PANEL = Panel("Node", Place.TAB, layout, register)
