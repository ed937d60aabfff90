"""The calls that a graph gets, and a graph that is ready to take them."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from .graph import Graph
from .tensors import Constant, NDArray


@dataclass(frozen=True, eq=False)
class Workload:
    """The feeds of each call, in order."""

    steps: tuple[Mapping[str, NDArray], ...] = ()
    file: str = ""
    """The file that came with the graph and gave these steps, if one did."""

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
class Initializer:
    """What runs once before a model is called, such as the filling of its tables."""

    graph: Graph
    """Its targets are what runs."""
    feeds: Mapping[str, NDArray]
    assets: Mapping[str, bytes]
    """The model's own files, by name."""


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
    labels: Mapping[str, str] = field(default_factory=dict)
    """By placeholder: the user's own name for it, such as a live function's argument."""
    initializer: Initializer | None = None

    def replace(self, **fields: Any) -> Program:
        return dataclasses.replace(self, **fields)


class ArgumentShift(NamedTuple):
    """An argument of a live function that differs from the one in an earlier trace."""

    label: str
    kind: Literal["dtype", "shape", "python"]
    before: str
    after: str


@dataclass(frozen=True, eq=False)
class Traces:
    """The calls of a live function, each with the graph that TensorFlow would run for it."""

    programs: tuple[Program, ...]
    """Each has its own calls as its workload."""
    order: tuple[int, ...]
    """For each call, the number of its program."""
    numbers: tuple[int, ...]
    """For each program, its trace. Calls that pass other variables are another program."""
    count: int | None = None
    """How often TensorFlow runs the Python function; None for a graph, which cannot tell."""
    shifts: Mapping[int, tuple[ArgumentShift, ...]] = field(default_factory=dict)
    """By call: what made it trace again."""

    @staticmethod
    def of(program: Program) -> Traces:
        return Traces((program,), (0,) * len(program.workload), (0,))

    @property
    def steps(self) -> list[tuple[int, Mapping[str, NDArray]]]:
        """Each call's program and feeds."""
        feeds = [iter(program.workload.steps) for program in self.programs]
        return [(number, next(feeds[number])) for number in self.order]
