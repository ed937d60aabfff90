"""Chooses a model's fetches and checks a workload against it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..graph import NDArray, Program, TensorRef, Workload
from .model import Model


@dataclass(frozen=True)
class Selection:
    """What to compute, and on what."""

    fetches: Sequence[str] = ()
    signature: str | None = None
    feeds: Mapping[str, NDArray] | None = None
    """Keyed `<step>/<input>`, as `read_feeds` gives them."""
    inputs: Sequence[str] = ()
    """Specs of a made-up workload, such as `tokens=int32[4,8..64]:0..31`."""
    steps: int | None = None
    seed: int = 0


def read_feeds(path: Path) -> dict[str, NDArray]:
    with np.load(path, allow_pickle=False) as archive:
        return dict(archive)


def make_program(model: Model, selection: Selection) -> Program:
    graph = model.graph
    fetches = [TensorRef.parse(name) for name in selection.fetches] or list(graph.outputs)
    fetches = fetches or [node.output() for node in graph if not graph.consumers(node.name)]
    steps: dict[int, dict[str, NDArray]] = {}
    for key, value in (selection.feeds or model.feeds).items():
        step, name = key.split("/", 1)
        steps.setdefault(int(step), {})[name] = value
    workload = Workload(tuple(steps[index] for index in sorted(steps)))
    return Program(graph.replace(outputs=tuple(fetches)), tuple(map(str, fetches)), workload)
