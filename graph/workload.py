"""The calls that a graph gets, and a graph that is ready to take them."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .graph import Graph
from .tensors import Constant, NDArray


@dataclass(frozen=True, eq=False)
class Workload:
    """The feeds of each call, in order."""

    steps: tuple[Mapping[str, NDArray], ...] = ()

    def __len__(self) -> int:
        return len(self.steps)

    @functools.cached_property
    def varying(self) -> frozenset[str]:
        """The inputs whose shape or value is not the same in every step."""
        return frozenset(
            name
            for step in self.steps[1:]
            for name in step.keys() | self.steps[0].keys()
            if not _same(step.get(name), self.steps[0].get(name))
        )


def _same(a: NDArray | None, b: NDArray | None) -> bool:
    return a is not None and b is not None and Constant.of(a) == Constant.of(b)


@dataclass(frozen=True, eq=False)
class Program:
    """A graph with its fetches chosen and its workload checked against it."""

    graph: Graph
    """Every fed tensor is a placeholder here, and `graph.outputs` are the fetches."""
    output_names: tuple[str, ...]
    """What the user calls each output: `out:0`, or `<signature>/<output>`."""
    workload: Workload = field(default_factory=Workload)
    """Keyed by placeholder name, each array of its placeholder's type. It may be empty."""
    variables: Mapping[str, NDArray] = field(default_factory=dict)
    """Starting values, by the name of the variable's node."""
    notes: tuple[str, ...] = ()
    """What was made up or assumed on the way here, for the user to read."""
    caveat: str = ""
    """Why no verdict on it is one on the real program, if that is so."""

    def replace(self, **fields: Any) -> Program:
        return dataclasses.replace(self, **fields)
