"""What one browser tab is looking at: its view state, joined with its document."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from dash import ClientsideFunction, Dash, Input, Output, State
from dash.exceptions import PreventUpdate

from ...passes import Stage
from ...view.state import ViewState
from ..documents.document import Document
from ..documents.following import XlaPart
from ..documents.registry import documents
from .errors import dismiss_error
from .view_state import patch_view, watch, whole_view

T = TypeVar("T")

ViewData: TypeAlias = Mapping[str, Any]
"""The view state, as the browser sends it."""
STAGES_ENDED = Input("stages-ended", "data")
"""Fires when more stages have ended. Until then, a view's stage may be another than it asks for."""
STAGE_FIELDS = ("document", "stage", "step", "cluster", "xla", "against", "against_document")
"""The fields of the view state that choose the two graphs on the canvas."""


@dataclass(frozen=True)
class TabContext:
    document: Document
    view: ViewState = dataclasses.field(default_factory=ViewState)

    @staticmethod
    def of(data: ViewData) -> TabContext:
        """The context of a view. With no graph open it ends the callback, which keeps the panel
        empty."""
        view = ViewState.from_json(data)
        if not view.document:
            raise PreventUpdate
        return TabContext(documents.get(view.document), view)

    @functools.cached_property
    def stage(self) -> Stage:
        return self.document.stage(self.view.stage, *self.view.call)

    @property
    def has_stage(self) -> bool:
        """False for one that failed or is to come. Then `stage` is the last that ended."""
        return self.view.stage < len(self.document.stages(*self.view.call))

    @property
    def xla_part(self) -> XlaPart:
        return XlaPart.of(self.document.stages(*self.view.call))

    def revise(self, **changes: Any) -> None:
        """Moves this tab to a revised document, and keeps its place in the graph."""
        self.move_to(documents.revise(self.document, **changes))

    def move_to(self, document: Document) -> None:
        view = self.view.replace(document=document.key)
        if document.choice != self.document.choice:  # Its stages may have other numbers.
            stages = self.document.stages(*view.call)[: view.stage + 1]
            view = view.replace(stage_like=tuple(stage.name for stage in stages))
            view = view if view.against_document else view.replace(against=None)
        patch_view(**{name: value for name, value in vars(view).items() if name != "tab"})
        dismiss_error()


def view_on(*fields: str) -> list[Input | State]:
    """The last arguments of a callback that follows these fields of the view state."""
    return [*map(watch, fields), whole_view()]


def on_showing(show: Callable[[TabContext], T]) -> Callable[..., T]:
    """Adapts a function of the tab's context into a callback that ends in `view_on`."""
    return lambda *arguments: show(TabContext.of(arguments[-1]))


def mirror(app: Dash, field: str, prop: str = "value") -> None:
    """Keeps the control whose id is `field` equal to that field of the view state, both ways."""
    app.clientside_callback(  # type: ignore[no-untyped-call]
        ClientsideFunction("page", "mirrorField"),
        Output(field, prop),
        Input(field, prop),
        watch(field),
    )
