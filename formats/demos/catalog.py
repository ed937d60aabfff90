"""Demos: folders that hold a graph, its workload and its lesson."""

import functools
from dataclasses import dataclass, field
from pathlib import Path

from ...graph import JitscopeError
from .lessons import from_table, read_toml

_BUILT_IN = Path(__file__).resolve().parents[2] / "demo_graphs"


@dataclass(frozen=True)
class Demo:
    """All the fields but `folder` are the keys of its `demo.toml`."""

    folder: Path
    title: str
    summary: str = ""
    order: int = 0
    graph: str = "model.graph"
    inputs: list[str] = field(default_factory=list)
    steps: int = 10
    pipeline: str = "tensorflow"
    policy: str = "strict"
    also: list[str] = field(default_factory=list)
    settings: dict[str, object] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.folder.name


def read_demo(folder: Path) -> Demo:
    return from_table(Demo, read_toml(folder / "demo.toml") | {"folder": folder}, "demo.toml")


@functools.cache
def list_demos() -> list[Demo]:
    """The built-in ones, in the order in which they build on each other."""
    demos = (read_demo(path.parent) for path in _BUILT_IN.glob("*/demo.toml"))
    return sorted(demos, key=lambda demo: demo.order)


def find_demo(name: str) -> Demo:
    demos = {demo.name: demo for demo in list_demos()}
    if name not in demos:
        raise JitscopeError(f"There is no demo '{name}'. Choose from {', '.join(demos)}.")
    return demos[name]
