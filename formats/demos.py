"""The demos that ship in `demo_graphs/`."""

import functools
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from ..graph import JitscopeError
from ..graph.text import parse
from .model import Model

PREFIX = "demo:"
_FOLDER = Path(__file__).resolve().parents[1] / "demo_graphs"


@dataclass(frozen=True)
class Demo:
    """A folder with `model.graph`, in the text form, and `demo.toml`, with the fields below."""

    folder: Path
    order: int
    title: str
    summary: str
    inputs: list[str]
    steps: int
    pipeline: str = "tensorflow"
    policy: str = "strict"
    also: list[str] = field(default_factory=list)
    settings: dict[str, object] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.folder.name

    def load(self) -> Model:
        graph = parse((self.folder / "model.graph").read_text("utf-8-sig"))
        return Model(
            PREFIX + self.name, "text form", graph, inputs=tuple(self.inputs), steps=self.steps
        )


@functools.cache
def list_demos() -> list[Demo]:
    """In the order in which they build on each other."""
    files = _FOLDER.glob("*/demo.toml")
    demos = (Demo(path.parent, **tomllib.loads(path.read_text("utf-8-sig"))) for path in files)
    return sorted(demos, key=lambda demo: demo.order)


def find_demo(name: str) -> Demo:
    demos = {demo.name: demo for demo in list_demos()}
    if name not in demos:
        raise JitscopeError(f"There is no demo '{name}'. Choose from {', '.join(demos)}.")
    return demos[name]
