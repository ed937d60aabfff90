"""Every panel of the page. A new one is a module with a `PANEL`, and its name in this list."""

import importlib

from ..widgets.panel import Panel

_MODULES = (
    "opening",
    "modules",
    "jobs",
    "workload",
    "pipeline",
    "report",
    "appearance",
    "stepper",
    "decisions",
    "verdict",
    "node",
    "xla",
    "run",
    "fix",
    "split",
    "trace",
    "scratch",
    "lesson",
)

PANELS: tuple[Panel, ...] = tuple(
    importlib.import_module(f".{name}", __name__).PANEL for name in _MODULES
)
