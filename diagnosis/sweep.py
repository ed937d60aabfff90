"""Measures what space-to-batch does to a workload, for several numbers of splits."""

import dataclasses
import functools
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..graph import Graph, Program
from ..passes import Plan, run_graph_passes
from ..passes.xla.space_to_batch import PASS
from ..passes.xla.space_to_batch.records import split_convolutions
from ..runtime import RunOptions, Session, compile_time_stages, session_for
from ..runtime.workloads import run_session
from .proof import Difference, OnNamedStep, Reference

PLAIN = 1
"""The number of splits that stands for the graph without the pass."""
_USUAL_SPLITS = (2, 4, 8, 16)
_FEWEST_ROUNDS, _MOST_ROUNDS = 5, 200


@dataclass(frozen=True)
class SweepPoint:
    splits: int
    seconds: float
    """The median of the warm rounds of the whole workload."""
    quartiles: tuple[float, float]
    """The middle half of the rounds lies between these."""
    convolutions: int
    """How many were split, in the step that has the most."""
    work: float
    """The split convolutions' multiplications, as a multiple of what they take unsplit."""
    difference: Difference
    """How far its outputs are from the plain graph's."""
    memory_bytes: int | None
    """What XLA needs for its largest executable, if the run was asked to inspect."""


@dataclass(frozen=True)
class Sweep:
    device: str
    rounds: int
    points: tuple[SweepPoint, ...]
    """The plain graph comes first."""

    def slowdown(self, point: SweepPoint) -> float:
        return point.seconds / self.points[0].seconds

    def is_within_noise(self, point: SweepPoint) -> bool:
        """Whether the middle halves of its rounds and of the plain graph's overlap."""
        (low, high), (plain_low, plain_high) = point.quartiles, self.points[0].quartiles
        return low <= plain_high and plain_low <= high


def splits_to_try(plan: Plan) -> list[int]:
    return sorted({*_USUAL_SPLITS, plan.options_of(PASS).number_of_splits})


def sweep(
    program: Program,
    plan: Plan,
    splits: Sequence[int],
    on_step: OnNamedStep = lambda *_: None,
    seconds: float = 2.0,
    inspect: bool = False,
    clock: Callable[[], float] = time.perf_counter,
    device: str | None = None,
) -> Sweep:
    """Times warm rounds for about `seconds` in all. `on_step` names each cold run by its splits.

    The rounds take turns, so that a busy moment of the machine falls on all of them alike.
    """
    graph = [program.graph, *(stage.after for stage in run_graph_passes(program.graph, plan))][-1]
    options = RunOptions(device=device, inspect=inspect)
    plans = {count: _with_splits(plan, count) for count in (PLAIN, *splits)}
    sessions = {count: session_for(program, each, options, graph) for count, each in plans.items()}
    cold = {
        n: run_session(session, functools.partial(on_step, str(n)))
        for n, session in sessions.items()
    }
    times: dict[int, list[float]] = {count: [] for count in plans}
    for done in range(_MOST_ROUNDS):
        if done >= _FEWEST_ROUNDS and sum(map(sum, times.values())) > seconds:
            break
        for count, session in sessions.items():
            times[count].append(_time_round(program, session, clock))
    points, reference = [], Reference(program)
    for count, result in cold.items():
        sizes = (c.memory_bytes for step in result.steps for c in step.compiled if c.memory_bytes)
        low, median, high = statistics.quantiles(times[count])
        points.append(
            SweepPoint(
                count,
                median,
                (low, high),
                *_split_work(program, plans[count], graph),
                reference.judge(result.outputs, cold[PLAIN].outputs),
                max(sizes, default=None),
            )
        )
    return Sweep(cold[PLAIN].device, len(times[PLAIN]), tuple(points))


def _with_splits(plan: Plan, count: int) -> Plan:
    others = tuple(step for step in plan.compile_time_passes if step.name != PASS.name)
    if count == PLAIN:
        return dataclasses.replace(plan, compile_time_passes=others)
    options = dataclasses.replace(plan.options_of(PASS), number_of_splits=count)
    with_pass = dataclasses.replace(plan, compile_time_passes=(*others, PASS))
    return with_pass.with_options(PASS.name, options)


def _time_round(program: Program, session: Session, clock: Callable[[], float]) -> float:
    started = clock()
    for feeds in program.workload.steps:
        session.step(feeds)
    return clock() - started


def _split_work(program: Program, plan: Plan, graph: Graph) -> tuple[int, float]:
    """How many convolutions are split, and their work, over the steps of distinct shapes."""
    steps = program.workload.steps if PASS in plan.compile_time_passes else ()
    distinct = {tuple(x.shape for x in feeds.values()): n for n, feeds in enumerate(steps)}
    by_step = [
        [
            record
            for stage in compile_time_stages(program, plan, graph, step)
            for record in split_convolutions(stage.result)
        ]
        for step in distinct.values()
    ]
    records = [record for step in by_step for record in step]
    if not records:
        return 0, 1.0
    weights = [record.products for record in records]
    return max(map(len, by_step)), statistics.fmean([r.work for r in records], weights)
