"""The worker process, and the runs that the page has it make.

The first picture needs this module, so the runtime is imported on use.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from ...graph import Program
from ...passes import PassChoice, Plan
from ...passes.before_rewrites import before_rewrites

if TYPE_CHECKING:
    from ...diagnosis import Proof
    from ...diagnosis.sweep import Sweep
    from ...runtime.results import Policy, RunOptions, RunResult, StepResult
    from ...runtime.worker.parent import Worker

BEFORE, AFTER = "before", "after"
"""The labels of the run without the rewrites, and of the run with them."""
RUN = "Run"
"""The kind of job whose measurements colour the clusters."""


@dataclass(frozen=True)
class StepDone:
    """A job's progress."""

    label: str
    compilations: int


OnProgress: TypeAlias = Callable[[StepDone], None]


def plans_to_measure(plan: Plan) -> dict[str, Plan]:
    plan = dataclasses.replace(plan, ready=(), planning_s=0)  # Each run times its own passes.
    before = before_rewrites(plan)
    return {BEFORE: before, AFTER: plan} if before else {AFTER: plan}


def run_for_stage(results: Mapping[str, RunResult], plan: Plan, stage: int) -> RunResult:
    """Of what the Run button measured: a stage before the rewrites gets the run without them."""
    before = before_rewrites(plan)
    return results[BEFORE if before and stage <= len(before.graph_passes) else AFTER]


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
        self.device: str | None = None
        """The device to run on, as `--device` names it."""

    def options(self, policy: Policy, inspect: bool = False) -> RunOptions:
        from ...runtime.results import RunOptions

        return RunOptions(policy, self.device, inspect=inspect)

    @functools.cached_property
    def worker(self) -> Worker:
        from ...runtime.worker.parent import Worker

        return Worker()


runs = Runs()
