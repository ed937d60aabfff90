"""Puts the panels around the canvas."""

import dash_mantine_components as dmc
from dash import Dash, html
from dash.development.base_component import Component

from . import ASSETS, OPENS_PATHS
from .panels import PANELS
from .react import use_recent_react
from .widgets.errors import error_banner, show_error
from .widgets.panel import Place
from .widgets.tabs import connect_tabs, slot, tabs
from .widgets.view_state import canvas_slot, connect_view, view_stores

_THEME = {
    "fontFamily": "var(--font)",
    "fontFamilyMonospace": "var(--mono)",
    "primaryShade": {"light": 7, "dark": 7},
    "defaultRadius": "md",
    "cursorType": "pointer",
}


def create_app(local: bool = True) -> Dash:
    """The Dash app. Unless it is `local`, it opens none of the server's own files."""
    use_recent_react()
    app = Dash(
        __name__,
        title="jitscope",
        update_title=None,
        assets_folder=str(ASSETS),
        assets_path_ignore=["canvas"],
        suppress_callback_exceptions=True,  # Charts and pagers come and go with their results.
        enable_mcp=False,
        on_error=show_error,
    )
    # Relative addresses work under any proxy's path. Dash checks for a leading slash only above.
    app.config.unset_read_only(["requests_pathname_prefix"])  # type: ignore[no-untyped-call]
    app.config.requests_pathname_prefix = "./"
    app.server.config[OPENS_PATHS] = local
    app.layout = page()
    connect_view(app)
    connect_tabs(app, PANELS)
    for panel in PANELS:
        panel.register(app)
    return app


def page() -> Component:
    header = html.Header(
        [
            html.H1(["jit", html.Span("scope")]),
            *_at(Place.HEADER_START),
            html.Div(className="spacer"),
            *_at(Place.HEADER_END),
            html.Div(
                [slot(p, p.shortcut(), "shortcut") for p in PANELS if p.shortcut],
                className="header-group",
            ),
        ]
    )
    parts = [
        header,
        html.Nav(_at(Place.SIDEBAR), className="sidebar"),
        html.Main([canvas_slot(), *_at(Place.UNDER_CANVAS)]),
        html.Aside(tabs([p for p in PANELS if p.place is Place.TAB]), className="inspector"),
    ]
    screen = [html.Div(parts, className="page"), error_banner()]
    themed: Component = dmc.MantineProvider(
        [html.Div(screen, className="screen"), *view_stores()],
        theme=_THEME,
        defaultColorScheme="auto",
    )
    return themed


def _at(place: Place) -> list[Component]:
    return [slot(panel, panel.layout()) for panel in PANELS if panel.place is place]
