"""The small pieces that panels are built from. React keeps whatever they are given as text."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import dash_mantine_components as dmc
from dash import dcc, html
from dash.development.base_component import Component

from ...graph import JitscopeError

Child: TypeAlias = Component | str | None
Children: TypeAlias = Child | Sequence[Child]

Fact: TypeAlias = tuple[Children, Children]
"""A label and its value."""

_LONGEST_TEXT = 2000
LISTED = 40
"""A longer list is cut here, and says how much it left out."""


def sets_view(**fields: object) -> dict[str, Any]:
    """The attribute with which a click changes the view state, without asking the server."""
    return {"data-view": json.dumps(fields)}


def moves(field: str, stops: Iterable[int], backwards: bool = False) -> dict[str, Any]:
    """The attribute with which a click moves a numbered field to its next stop."""
    return {"data-moves": json.dumps({"field": field, "stops": [*stops], "backwards": backwards})}


def on_key(key: str, meaning: str) -> dict[str, Any]:
    """The attributes with which a key clicks a button, and is listed on the `?` sheet."""
    return {"data-key": key, "data-key-help": meaning}


def presses(button_id: str) -> dict[str, Any]:
    """The attribute with which a click stands for one on another button."""
    return {"data-presses": button_id}


def icon(name: str) -> Component:
    return html.Span(className=f"icon icon-{name}")


def icon_button(name: str, button_id: str, meaning: str, key: str, **more: Any) -> Component:
    label: dict[str, Any] = {"aria-label": meaning, **on_key(key, meaning), **more}
    return html.Button(icon(name), button_id, title=meaning, className="icon-button", **label)


def node_link(name: str, label: str | None = None, **fields: object) -> Component:
    """Selects the node."""
    selects = sets_view(selected=name, **fields)
    return html.Button(label or name, className="node-link", title=name, **selects)


def heading(title: str, *extras: Child) -> Component:
    return html.Div([html.H3(title), *extras], className="heading")


def section(title: str, *children: Child) -> Component:
    return html.Section([heading(title), *children])


def facts(rows: Iterable[Fact]) -> Component:
    """Labels beside their values."""
    cells = [cell for label, value in rows for cell in (html.Dt(label), html.Dd(value))]
    return html.Dl(cells, className="facts")


def figure_pair(title: str, figures: Mapping[str, str]) -> Component:
    """Large figures over their captions, with an arrow from one to the next."""
    cells = [html.Div([html.Strong(n), html.Span(caption)]) for caption, n in figures.items()]
    return html.Div([html.H3(title), html.Div(cells)], className="figures")


def table(header: Sequence[str], rows: Iterable[Sequence[Children]]) -> Component:
    head = html.Thead(html.Tr([html.Th(title) for title in header]))
    body = html.Tbody([html.Tr([html.Td(cell) for cell in row]) for row in rows])
    return html.Table([head, body], className="table")


def chart(figure: Any, chart_id: str | dict[str, str]) -> Component:
    # Plotly's own buttons include one that uploads the chart.
    config: Any = {"displayModeBar": False, "showSendToCloud": False}
    height = {"height": figure.layout.height}
    return dcc.Graph(chart_id, figure=figure, config=config, responsive=True, style=height)


def hint(text: Children) -> Component:
    return html.P(text, className="hint")


def code(text: str) -> Component:
    return html.Code(text, className="code")


def clipped(text: str) -> str:
    return text[:_LONGEST_TEXT] + "…" * (len(text) > _LONGEST_TEXT)


def prose(text: str) -> list[Child]:
    """What stands between backticks is set as code."""
    return [code(part) if index % 2 else part for index, part in enumerate(text.split("`"))]


def code_block(text: str) -> Component:
    copy = dmc.CopyButton(
        "Copy", value=text, copiedChildren="Copied", size="compact-xs", variant="default"
    )
    return html.Div([html.Pre(text), copy], className="code-block")


def left_out(total: int, shown: int = LISTED) -> Component | None:
    return hint(f"and {total - shown:,} more") if total > shown else None


def empty_state(title: str, text: str, *actions: Child) -> Component:
    return html.Div([html.H3(title), html.P(text), *actions], className="empty-state")


def waiting(text: str) -> Component:
    return html.Div([dmc.Loader(size=14), text], className="waiting", role="status")


def notice(tone: str, *children: Child) -> Component:
    """A tinted box, whose `tone` is `note`, `good`, `warning` or `error`."""
    return html.Div(list(children), className=f"notice notice-{tone}")


def error_notice(error: JitscopeError) -> Component:
    return notice("error", html.P(str(error)), show_nodes_at_fault(error))


def show_nodes_at_fault(error: JitscopeError) -> Component | None:
    if not error.nodes:
        return None
    shows = sets_view(stage=0, functions=[], highlight=error.nodes)
    return html.Button("Show on the graph", className="link", **shows)
