"""Everything that a report says about a program."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from ..graph import JitscopeError, Program
from ..passes import PassChoice, Stage, run_graph_passes
from ..passes.before_rewrites import before_rewrites
from ..runtime import RunOptions, compile_time_stages
from .planner import plan_passes
from .proof import OnNamedStep, Proof, prove
from .stages import final_graph
from .verdict.explaining import explain
from .verdict.findings import Verdict
from .verdict.gains import Gain

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class ReportData:
    program: Program
    choice: PassChoice
    options: RunOptions
    stages: list[Stage]
    """The graph passes, then the compile-time passes of the first step."""
    verdict: Verdict | None
    gain: Gain | None
    proof: Proof | None
    errors: list[str]
    """Why a part is missing. A graph that fails is what a bug report is most often about."""


def gather(
    program: Program, choice: PassChoice, options: RunOptions, on_step: OnNamedStep | None = None
) -> ReportData:
    errors: dict[str, None] = {}

    def attempt(work: Callable[[], T]) -> T | None:
        try:
            return work()
        except JitscopeError as error:
            errors[str(error)] = None
            return None

    plan = plan_passes(program, choice)
    stages: list[Stage] = []
    attempt(lambda: stages.extend(run_graph_passes(program.graph, plan)))
    graph = None if errors else final_graph(program, stages)
    verdict = attempt(lambda: explain(program, plan, options.policy, graph))
    gain = proof = None
    cut = before_rewrites(plan)
    if cut and graph is not None and verdict and verdict.compilations is not None:
        clustered = stages[len(cut.graph_passes) - 1].after
        earlier = attempt(lambda: explain(program, cut, options.policy, clustered))
        gain = Gain.between(earlier, verdict)
    if graph is not None and program.workload.steps:
        attempt(lambda: stages.extend(compile_time_stages(program, plan, graph, 0)))
        proof = attempt(lambda: prove(program, choice, options, on_step))
    return ReportData(program, choice, options, stages, verdict, gain, proof, list(errors))
