"""From a user's choice of passes to a plan."""

import dataclasses
import time

from ..graph import Program
from ..passes import PassChoice, Plan, make_plan
from ..passes.registry import ORIGINALS


def plan_passes(program: Program, choice: PassChoice) -> Plan:
    """The plan for a choice of passes; for a fix, with the bounds that the workload calls for."""
    return plan_with_notes(program, choice)[0]


def plan_with_notes(program: Program, choice: PassChoice) -> tuple[Plan, tuple[str, ...]]:
    """The plan, and in sentences what was chosen, what was left alone and why."""
    plan = make_plan(choice)
    if "bound-shapes" not in plan.names:
        return plan, ()
    from . import fix  # Other pipelines start sooner without the passes that it imports.

    started = time.perf_counter()
    is_whole = choice.passes is None and choice.pipeline in ORIGINALS
    plan = fix.with_safeguards(program.graph, plan) if is_whole else plan
    if "bound-shapes.dims" in choice.settings:
        return plan, ()
    if not program.workload.steps:
        return plan, ("There is no workload to choose buckets from, so no size is bounded.",)
    plan, notes = fix.best_plan(program, plan, choice if is_whole else None)
    return dataclasses.replace(plan, planning_s=time.perf_counter() - started), notes
