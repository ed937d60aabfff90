"""What the canvas shows. The browser holds it, and `assets/canvas/state.js` mirrors its fields."""

from __future__ import annotations

import dataclasses
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from ..graph import JitscopeError

Mode: TypeAlias = Literal["before", "after", "diff", "split"]
Overlay: TypeAlias = Literal[
    "", "none", "must-be-const", "compilations", "compile-time", "run-time"
]
Grouping: TypeAlias = Literal["auto", "scope", "frame", "cluster", "source", "none"]
Focus: TypeAlias = Literal["", "neighbours", "ancestors", "descendants", "path"]
Direction: TypeAlias = Literal["down", "right"]


@dataclass(frozen=True)
class ViewState:
    document: str = ""
    """The key of an open document; empty for the one that the server started with."""
    stage: int = 0
    """The index of one of its stages; 0 is the graph as loaded."""
    stage_like: tuple[str, ...] = ()
    """The names of another document's stages, up to `stage`. The last that is here is meant."""
    step: int = 0
    """The step of the workload."""
    mode: Mode = "diff"
    against: int | None = None
    """The stage whose result stands in for this stage's "before"."""
    against_document: str | None = None
    """Another document, whose stage of the same name is compared with in place of `against`."""
    compact: bool = False
    """Whether Before and After lay out that graph alone, with no room for the other."""
    functions: tuple[str, ...] = ()
    """The bodies that were entered, outermost first. The last is shown."""
    overlay: Overlay = ""
    """The overlay to show; empty for the stage's own."""
    selected: str | None = None
    """A node of the graph or body that is shown."""
    cluster: str | None = None
    """The selected cluster, which is also the one whose compile-time stages are shown."""
    xla: bool = False
    """Whether that cluster's stages go on into XLA's own passes."""
    origin: str | None = None
    """The graph node whose instructions are lit in those."""
    highlight: tuple[str, ...] = ()
    """Nodes to light, with the edges between them."""
    focus: Focus = ""
    focus_on: tuple[str, ...] = ()
    """The node whose surroundings alone are shown, or the two ends of the path."""
    opened: tuple[str, ...] = ()
    closed: tuple[str, ...] = ()
    """Groups that the user opened or closed. The others open while there is room."""
    hidden: tuple[str, ...] = ()
    """Op types and kinds of op that are left out."""
    grouping: Grouping = "auto"
    direction: Direction = "down"
    firing: int | None = None
    """The moment of a traced execution whose values are on the edges."""
    lesson: int | None = None
    """The step of the demo's lesson."""
    gallery: bool = False
    """Whether the gallery of demos covers the page."""
    tab: str = "Verdict"
    """The title of the panel in front."""
    owner: str = ""
    """The browser tab's own name, which its jobs are kept under. It is never in the address."""

    @property
    def function(self) -> str | None:
        return self.functions[-1] if self.functions else None

    @property
    def call(self) -> tuple[int, str | None, bool]:
        """What chooses the stages that follow the graph passes."""
        return self.step, self.cluster, self.xla

    def replace(self, **fields: Any) -> ViewState:
        return dataclasses.replace(self, **fields)

    @staticmethod
    def from_json(data: Mapping[str, Any] | None) -> ViewState:
        """Reads the browser's copy, which a person may have typed into the address bar."""
        fields = {name: value for name, value in (data or {}).items() if name in _FIELD_TYPES}
        for name, value in fields.items():
            if not _fits(value, _FIELD_TYPES[name]):
                raise JitscopeError(f"The address gives {value!r} for '{name}'. Remove that part.")
            if isinstance(value, list):
                fields[name] = tuple(value)
        return ViewState(**fields)


_FIELD_TYPES = typing.get_type_hints(ViewState)


def _fits(value: object, declared: Any) -> bool:
    if typing.get_origin(declared) is Literal:
        return value in typing.get_args(declared)
    if typing.get_origin(declared) is tuple:
        return isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
    return isinstance(value, declared)
