"""Chooses among the modules of an XLA dump, which are listed by function."""

from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, ctx, no_update
from dash.development.base_component import Component

from ...formats.hlo import XlaDump
from ..widgets.panel import Panel, Place
from ..widgets.showing import TabContext, view_on
from ..widgets.view_state import patch_view


def layout() -> Component:
    select: Component = dmc.Select(
        id="module", searchable=True, limit=300, allowDeselect=False, maxDropdownHeight=400,
        size="xs", w=280, **{"aria-label": "Module"},
    )  # fmt: skip
    return select


def module_choices(dump: XlaDump) -> list[dict[str, Any]]:
    return [
        {"group": name, "items": [{"value": m.id, "label": f"{name} · {m.id}"} for m in modules]}
        for name, modules in dump.by_function.items()
    ]


def register(app: Dash) -> None:
    @app.callback(
        Output("module", "data"), Output("module", "value"), Input("module", "value"),
        *view_on("document"),
    )  # fmt: skip
    def choose(module: str, *view: Any) -> object:
        document = TabContext.of(view[-1]).document
        dump, shown = document.model.dump, document.model.module
        if ctx.triggered_id != "module" and dump and shown:
            return module_choices(dump), shown.id
        if ctx.triggered_id == "module" and shown and module != shown.id:
            patch_view(document=document.key_of_module(module))
        return no_update, no_update


def _has_modules(showing: TabContext) -> bool:
    return showing.document.model.dump is not None


PANEL = Panel("Module", Place.HEADER_START, layout, register, applies=_has_modules)
