"""What the original computes, and how far rounding alone can move each of its numbers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ...graph import JitscopeError, NDArray, Program
from ...ops.core.state import Variables
from ...runtime.executor.host import Host
from ...runtime.workloads import uncompiled_session
from .hosts import JitteringHost, RepeatingHost, is_inexact, precision

Arrays = Mapping[str, NDArray]

_ULPS = 4
_MARGIN = 16
_MOST_JITTERED_RUNS = 8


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

    def __add__(self, other: "Difference") -> "Difference":
        differing = tuple(dict.fromkeys((*self.differing, *other.differing)))
        return Difference(max(self.max_error, other.max_error), differing)


@dataclass
class Answers:
    """A graph's answers to some steps."""

    outputs: dict[str, NDArray] = field(default_factory=dict)
    """Keyed `<step>/<output name>`."""
    variables: dict[str, NDArray] = field(default_factory=dict)
    """The variables at the end, keyed `variable/<name>`."""
    refusals: dict[str, JitscopeError] = field(default_factory=dict)
    """By step."""


def run_steps(program: Program, steps: Mapping[str, Arrays], host: Host | None = None) -> Answers:
    """Runs steps without XLA. One that fails leaves the variables as they were."""
    host = host or RepeatingHost(Variables(program.variables))
    session, outcome = uncompiled_session(program, host), Answers()
    for label, feeds in steps.items():
        before = {variable: variable.value for variable in host.variables}
        try:
            values, _ = session.step(feeds)
        except JitscopeError as error:
            outcome.refusals[label] = error
            for variable, value in before.items():
                variable.value = value
        else:
            pairs = zip(program.output_names, values, strict=True)
            outcome.outputs |= {f"{label}/{name}": value for name, value in pairs}
    outcome.variables = {
        f"variable/{v.name}": np.asarray(v.value) for v in host.variables if v.value is not None
    }
    return outcome


class Reference:
    """The original, run on its workload and then on `probes`, which it may refuse."""

    def __init__(self, program: Program, probes: Mapping[str, Arrays] = {}) -> None:
        self._program = program
        workload = {str(number): feeds for number, feeds in enumerate(program.workload.steps)}
        self.steps = {**workload, **probes}
        self.outcome = run_steps(program, self.steps)
        for label in (label for label in workload if label in self.outcome.refusals):
            raise self.outcome.refusals[label]
        self._expected = self.outcome.outputs | self.outcome.variables
        self._spreads: dict[str, NDArray] = {}
        self._jittered_runs = 0

    def judge(self, found: Arrays, baseline: Arrays | None = None) -> Difference:
        """Element by element. `baseline` is another run of the original, to compare with instead.

        An element may be off by a few ulps, or by a multiple of what it moves by when the
        original's arithmetic is jittered. That takes more runs, which are made only as needed.
        """
        expected = self._expected | dict(baseline or {})
        pairs = {key: (x, expected[key]) for key, x in found.items() if key in expected}
        for key, value in (baseline or {}).items():
            self._widen(key, value)
        error, suspects = 0.0, []
        for key, pair in pairs.items():
            gaps = _gaps(*pair)
            error = max(error, math.inf if gaps is None else float(gaps.max(initial=0)))
            suspects += [key] if gaps is None or gaps.any() else []
        while suspects := [key for key in suspects if not self._is_rounding(key, *pairs[key])]:
            if self._jittered_runs == _MOST_JITTERED_RUNS:
                break
            self._jitter()
        return Difference(error, tuple(suspects))

    def _is_rounding(self, key: str, found: NDArray, expected: NDArray) -> bool:
        gaps, spread = _gaps(found, expected), self._spreads.get(key, np.zeros(()))
        if gaps is None or spread.shape not in ((), gaps.shape):
            return False
        if not is_inexact(expected):
            return bool((gaps <= spread).all())
        epsilon, tiny = precision(expected)
        sizes = np.nan_to_num(np.abs(expected).astype(float), posinf=0)
        floor = _ULPS * epsilon * sizes + tiny
        return bool((gaps <= floor + _MARGIN * spread).all())

    def _jitter(self) -> None:
        self._jittered_runs += 1
        host = JitteringHost(Variables(self._program.variables), self._jittered_runs)
        steps = {k: feeds for k, feeds in self.steps.items() if k not in self.outcome.refusals}
        outcome = run_steps(self._program, steps, host)
        for key, value in (outcome.outputs | outcome.variables).items():
            self._widen(key, value)

    def _widen(self, key: str, value: NDArray) -> None:
        """Notes another value that the original can give."""
        gaps = _gaps(value, self._expected[key]) if key in self._expected else None
        if gaps is not None and gaps.any():
            self._spreads[key] = np.maximum(self._spreads.get(key, 0), gaps)


def _gaps(found: NDArray, expected: NDArray) -> NDArray | None:
    """How far each element is off: without end for a NaN or a string. None for another type."""
    if (found.shape, found.dtype) != (expected.shape, expected.dtype):
        return None
    if found is expected:
        return np.zeros(())
    unequal = np.asarray((found != expected) & ((found == found) | (expected == expected)))
    gaps = np.where(unequal, np.inf, 0.0)
    if expected.dtype.kind != "O":
        with np.errstate(all="ignore"):
            apart = np.abs(found[unequal].astype(complex) - expected[unequal].astype(complex))
        least = float(expected.dtype.kind in "iu")
        gaps[unequal] = np.where(np.isnan(apart), np.inf, np.maximum(apart, least))
    return gaps
