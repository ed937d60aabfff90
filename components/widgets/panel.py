"""What a panel is."""

import enum
from collections.abc import Callable
from dataclasses import dataclass

from dash import Dash
from dash.development.base_component import Component

from .showing import TabContext


class Place(enum.Enum):
    """The parts of the page. Panels that share one appear in the registry's order."""

    HEADER_START = enum.auto()
    HEADER_END = enum.auto()
    SIDEBAR = enum.auto()
    """The column left of the canvas."""
    TAB = enum.auto()
    """A tab of the column right of the canvas."""
    UNDER_CANVAS = enum.auto()


@dataclass(frozen=True)
class Panel:
    title: str
    """A tab's label, and its value in the tabs."""
    place: Place
    layout: Callable[[], Component]
    """The parts that are there for any graph; callbacks fill them."""
    register: Callable[[Dash], None] = lambda _: None
    """Adds the panel's callbacks."""
    shortcut: Callable[[], Component] | None = None
    """A button of its own in the header."""
    applies: Callable[[TabContext], bool] = lambda _: True
    """Whether to show it for what is open."""


def can_run(showing: TabContext) -> bool:
    """For the panels that need a graph of TensorFlow's."""
    return not showing.document.model.is_hlo
