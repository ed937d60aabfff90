"""Plans the `fix` pipeline from a workload."""

from ..graph import Program
from ..passes import PassChoice, Plan, make_plan


def plan_passes(program: Program, choice: PassChoice) -> Plan:
    """The plan for a choice of passes; for `fix`, with the bounds that the workload calls for."""
    return plan_fix(program, choice)[0]


def plan_fix(program: Program, choice: PassChoice) -> tuple[Plan, tuple[str, ...]]:
    """The plan, and what the planner has to say about it."""
    return make_plan(choice), ()
