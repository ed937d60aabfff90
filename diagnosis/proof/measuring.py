"""Measures what passes do to a run: its compilations, its time and its outputs."""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from ... import runtime
from ...graph import Graph, JitscopeError, Program, Workload
from ...graph.wording import counted
from ...ops import Trait, ops_with
from ...passes import PassChoice, Plan, run_graph_passes
from ...passes.registry import FIXES, ORIGINALS
from ...passes.tensorflow.prune import without_unneeded
from ...runtime.results import RunOptions, RunResult, StepResult
from ..export import export_notes, exported
from ..planner import plan_passes, plan_with_notes
from .reference import Difference, Reference
from .verifying import Verification, verify

OnNamedStep: TypeAlias = Callable[[str, int, StepResult], None]
"""Told after each step: which run it belongs to, its number and its result."""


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
    """Ready for `save`. None if the outputs differ."""
    verification: Verification
    """What was tried."""
    gains: bool
    """Whether it compiles less. If not, `graph` is the original, unless buckets were given."""

    @property
    def remaining(self) -> list[str]:
        """Those of the choices that say why a cluster still recompiles."""
        from ..fix.notes import is_blocker  # Other pipelines start sooner without the fix.

        return list(filter(is_blocker, self.choices))

    @property
    def headline(self) -> str:
        if not self.difference.agrees:
            return str(dataclasses.replace(self.verification, difference=self.difference))
        if not self.gains:
            needed = counted(self.fixed.compilations, "compilation")
            return f"No gain: with the fix too, the workload takes {needed}."
        before = counted(self.original.compilations, "compilation")
        return f"The fix takes {before} to {self.fixed.compilations:,}."


def compare(
    program: Program, plan: Plan, options: RunOptions, on_step: OnNamedStep | None = None
) -> list[Measurement]:
    """A run after each pass that changed the graph, then one with any extra compile-time pass."""
    reference = Reference(program)
    draws = runtime.run_uncompiled(program).outputs if _is_random(program) else None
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
        found = reference.judge(result.outputs, draws)
        measurements.append(Measurement(name, result, found))
    return measurements


def prove(
    program: Program, choice: PassChoice, options: RunOptions, on_step: OnNamedStep | None = None
) -> Proof:
    """Runs `choice` as "original", and the fix for its way of compiling as "fixed".

    If `choice` is itself a fix, the original is the pipeline that it improves on.
    """
    pipeline = ORIGINALS.get(choice.pipeline, choice.pipeline)
    is_fix = pipeline != choice.pipeline
    before = PassChoice(pipeline, settings=choice.settings) if is_fix else choice
    original = runtime.run(
        program, plan_passes(program, before), options, _named(on_step, "original")
    )
    plan, choices = plan_with_notes(program, PassChoice(FIXES[pipeline], settings=choice.settings))
    strict = dataclasses.replace(options, policy="strict")  # An export never compiles lazily.
    fixed = runtime.run(program, plan, strict, _named(on_step, "fixed"))
    *_, last = run_graph_passes(program.graph, plan)
    export = exported(program, last.after, plan)
    try:
        verification, reference = verify(program, export)
    except JitscopeError as error:  # Such as a loop that is too long for the host.
        choices += (f"Only the compiled runs were compared, with no unseen size. {error}",)
        verification = Verification(Difference(0.0, ()), len(program.workload), 0, 0)
        reference = Reference(program.replace(workload=Workload()))
    found = verification.difference
    if not (reference.steps and _is_random(program)):
        found += reference.judge(fixed.outputs, original.outputs)
    notes = (*choices, *export_notes(program, export))
    gains = plan.forecast.gains if plan.forecast else fixed.compilations < original.compilations
    graph = export if found.agrees else None
    return Proof(original, fixed, found, notes, graph, verification, gains)


def _is_random(program: Program) -> bool:
    """Then two runs draw different numbers, and only `verify` can compare them."""
    bodies = without_unneeded(program.graph).all_bodies()
    return any(body.nodes_with_op(*ops_with(Trait.RANDOM)) for body in bodies)


def _named(on_step: OnNamedStep | None, name: str) -> Callable[[int, StepResult], None] | None:
    return functools.partial(on_step, name) if on_step else None
