"""Measures what passes do to a run: its compilations, its time and its outputs."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .. import runtime
from ..graph import DType, Graph, NDArray, Program
from ..passes import PassChoice, Plan, run_graph_passes
from ..runtime.results import RunOptions, RunResult, StepResult
from .export import exported
from .planner import plan_passes, plan_with_notes

OnStep: TypeAlias = Callable[[str, int, StepResult], None]
"""Told after each step: which run it belongs to, its number and its result."""

_TOLERANCES = {DType.HALF: 2e-2, DType.BFLOAT16: 1e-1, DType.DOUBLE: 1e-8, DType.COMPLEX128: 1e-8}
_DEFAULT_TOLERANCE = 1e-3
_FLOOR = 1e-2
"""An output whose largest value is below this is compared as if it were this large."""


@dataclass(frozen=True)
class Difference:
    """Between two runs' outputs."""

    max_error: float
    """The largest absolute one; infinite if a shape, a type, a string or a NaN differs."""
    differing: tuple[str, ...]
    """The outputs that are further apart than rounding explains."""

    @property
    def agrees(self) -> bool:
        return not self.differing


@dataclass(frozen=True, eq=False)
class Measurement:
    """A run of the graph as one pass left it, against the uncompiled graph."""

    name: str
    result: RunResult
    difference: Difference


@dataclass(frozen=True, eq=False)
class Proof:
    original: RunResult
    fixed: RunResult
    difference: Difference
    choices: tuple[str, ...]
    """What the planner chose, and what it left alone and why."""
    graph: Graph | None
    """Ready for `formats.saving.graph_bytes`. None if the outputs differ."""


def compare(
    program: Program, plan: Plan, options: RunOptions, on_step: OnStep | None = None
) -> list[Measurement]:
    """A run after each pass that changed the graph, then one with any extra compile-time pass."""
    expected = runtime.run_uncompiled(program).outputs
    usual = plan.without_extras()
    runs: list[tuple[str, Plan, Graph]] = []
    graph = program.graph
    for count, stage in enumerate(run_graph_passes(graph, plan), start=1):
        graph = stage.after
        if stage.changed:
            runs.append((stage.name, usual.first(count), graph))
    if extra := [s.name for s in plan.compile_time_passes if s not in usual.compile_time_passes]:
        runs.append((", ".join(extra), plan, graph))
    measurements = []
    for name, cut, graph in runs:
        result = runtime.run(program, cut, options, _named(on_step, name), graph=graph)
        measurements.append(Measurement(name, result, difference(result.outputs, expected)))
    return measurements


def prove(
    program: Program, choice: PassChoice, options: RunOptions, on_step: OnStep | None = None
) -> Proof:
    """Runs `choice` as "original" and the `fix` pipeline as "fixed".

    If `choice` is itself the fix, the original is TensorFlow's pipeline.
    """
    before = PassChoice() if choice.pipeline == "fix" else choice
    original = runtime.run(
        program, plan_passes(program, before), options, _named(on_step, "original")
    )
    plan, choices = plan_with_notes(program, PassChoice("fix", settings=choice.settings))
    fixed = runtime.run(program, plan, options, _named(on_step, "fixed"))
    found = difference(fixed.outputs, original.outputs)
    *_, last = run_graph_passes(program.graph, plan)
    graph = exported(program, last.after) if found.agrees else None
    return Proof(original, fixed, found, choices, graph)


def _named(on_step: OnStep | None, name: str) -> Callable[[int, StepResult], None] | None:
    return functools.partial(on_step, name) if on_step else None


def difference(found: Mapping[str, NDArray], expected: Mapping[str, NDArray]) -> Difference:
    errors = {key: _error(found[key], value) for key, value in expected.items()}
    differing = tuple(key for key, error in errors.items() if error > _allowance(expected[key]))
    return Difference(max(errors.values(), default=0.0), differing)


def _error(found: NDArray, expected: NDArray) -> float:
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        return math.inf
    unequal = np.asarray((found != expected) & ((found == found) | (expected == expected)))
    if not unequal.any():
        return 0.0
    if expected.dtype.kind == "O":
        return math.inf
    gaps = np.abs(found[unequal].astype(complex) - expected[unequal].astype(complex))
    if np.isnan(gaps).any():
        return math.inf
    return max(float(gaps.max()), float(expected.dtype.kind in "iu"))


def _allowance(expected: NDArray) -> float:
    """Rounding errors scale with an output's largest values, not with each element."""
    if expected.dtype.kind in "biuO":
        return 0.0
    sizes = np.abs(expected).astype(float)
    scale = float(sizes[np.isfinite(sizes)].max(initial=_FLOOR))
    return _TOLERANCES.get(DType.of(expected.dtype), _DEFAULT_TOLERANCE) * scale
