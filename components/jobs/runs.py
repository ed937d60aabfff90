"""Runs in the worker process, each under a key that only the tab that started it holds.

The first picture needs this module, so the runtime is imported on use.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from ...graph import JitscopeError, Program
from ...passes import PassChoice, Plan
from ...passes.registry import CLUSTERING
from ..documents.store import Store, new_key

if TYPE_CHECKING:
    from ...diagnosis import Proof
    from ...diagnosis.sweep import Sweep
    from ...runtime.results import Policy, RunOptions, RunResult, StepResult
    from ...runtime.worker.parent import Job, Worker

BEFORE, AFTER = "before", "after"
"""The labels of the run without the rewrites, and of the run with them."""

_KEPT = 32


@dataclass(frozen=True)
class StepDone:
    """A job's progress."""

    label: str
    compilations: int


OnProgress: TypeAlias = Callable[[StepDone], None]


def before_rewrites(plan: Plan) -> Plan | None:
    """The plan cut off once the clusters are formed; None if nothing follows that."""
    ends = [count for count, name in enumerate(plan.names, start=1) if name in CLUSTERING]
    if not ends:
        return None
    cut = plan.first(ends[0]).without_extras()
    is_whole = (cut.names, cut.compile_time_passes) == (plan.names, plan.compile_time_passes)
    return None if is_whole else cut


def plans_to_measure(plan: Plan) -> dict[str, Plan]:
    plan = dataclasses.replace(plan, ready=(), planning_s=0)  # Each run times its own passes.
    before = before_rewrites(plan)
    return {BEFORE: before, AFTER: plan} if before else {AFTER: plan}


def measure(
    program: Program, plans: Mapping[str, Plan], options: RunOptions, report: OnProgress
) -> dict[str, RunResult]:
    """The worker's job for the Run button."""
    from ...runtime import run

    return {
        label: _without_outputs(
            run(program, plan, options, functools.partial(_report_step, report, label))
        )
        for label, plan in plans.items()
    }


def prove_fix(
    program: Program, choice: PassChoice, options: RunOptions, report: OnProgress
) -> Proof:
    """The worker's job for the Fix button."""
    from ...diagnosis import prove

    proof = prove(program, choice, options, functools.partial(_report_step, report))
    original, fixed = map(_without_outputs, (proof.original, proof.fixed))
    return dataclasses.replace(proof, original=original, fixed=fixed)


def sweep_splits(program: Program, plan: Plan, device: str | None, report: OnProgress) -> Sweep:
    """The worker's job for the sweep of space-to-batch."""
    from ...diagnosis.sweep import splits_to_try, sweep

    on_step = functools.partial(_report_step, report)
    return sweep(program, plan, splits_to_try(plan), on_step, device=device)


def _report_step(report: OnProgress, label: str, _: int, step: StepResult) -> None:
    report(StepDone(label, step.compilations))


def _without_outputs(result: RunResult) -> RunResult:
    """The result less its outputs and its log, which the page does not show, and can be huge."""
    return dataclasses.replace(result, outputs={}, events=())


class Runs:
    """All tabs share one worker, so their jobs wait for each other and timings stay clean."""

    def __init__(self) -> None:
        self._jobs: Store[Job] = Store(_KEPT)
        self.device: str | None = None
        """The device to run on, as `--device` names it."""

    def options(self, policy: Policy, inspect: bool = False) -> RunOptions:
        from ...runtime.results import RunOptions

        return RunOptions(policy, self.device, inspect=inspect)

    @functools.cached_property
    def worker(self) -> Worker:
        from ...runtime.worker.parent import Worker

        return Worker()

    def start(self, function: Callable[..., Any], *arguments: object) -> str:
        key = new_key()
        self._jobs.put(key, self.worker.submit(function, *arguments))
        return key

    def job(self, key: str) -> Job:
        if job := self._jobs.find(key):
            return job
        raise JitscopeError("The server no longer holds this run. Run it again.")

    def cancel(self, key: str | None) -> None:
        if key and (job := self._jobs.find(key)):
            job.cancel()

    def result(self, key: str | None, plan: Plan | None = None, stage: int = 0) -> RunResult | None:
        """What the Run button measured. A stage of `plan` before its rewrites gets that run."""
        job = self._jobs.find(key) if key else None
        results = job.poll().result if job else None
        if not isinstance(results, dict):
            return None
        before = plan and before_rewrites(plan)
        result: RunResult = results[
            BEFORE if before and stage <= len(before.graph_passes) else AFTER
        ]
        return result


runs = Runs()
