"""Plans a fix from a workload, by predicting what each candidate would compile."""

import contextlib
import dataclasses

from ...graph import Graph, JitscopeError, Program, ShapeAttr
from ...graph.attributes import MUST_COMPILE
from ...passes import PassChoice, Plan, make_plan
from ...passes.fix.bound_shapes import BoundShapesOptions
from ...passes.fix.dynamic_windows import WindowOptions
from ...passes.fix.hoist_shape_math import HoistOptions
from ...passes.plan import Forecast
from ...passes.registry import ORIGINALS, find_pass
from ...passes.rewriting.inlining import plain_calls
from ...passes.tensorflow.lower_control_flow import LowerOptions
from . import notes
from .bounding import BOUND, bounded
from .candidates import Candidate, as_it_is
from .safeguards import with_safeguards

__all__ = ["best_plan", "with_safeguards"]


def best_plan(
    program: Program, plan: Plan, choice: PassChoice | None
) -> tuple[Plan, tuple[str, ...]]:
    """`plan` with bounds, and what was chosen.

    Given the `choice` of a whole pipeline, its passes may change too, and a fix that does not beat
    the original gives way to it.
    """
    original = _original(program, choice) if choice else None
    try:
        best = bounded(program, plan)
    except JitscopeError as error:
        if original is None:
            return _unpredicted(program, _unsplit(plan) if choice else plan, error)
        return _handed_back(plan, original, [f"The rewritten graph would fail. {error}"])
    if choice:
        best = _best_rival(program, plan, best, original)
    if original is None:
        return best.plan, (*best.notes, *notes.blockers(best))
    if best.compilations < original.compilations and best.compiles_all_of(original):
        forecast = Forecast(original.compilations, best.compilations)
        return dataclasses.replace(best.plan, forecast=forecast), (
            *best.notes,
            *notes.blockers(best),
        )
    return _handed_back(plan, original, notes.why_no_gain(best, original))


def _original(program: Program, choice: PassChoice) -> Candidate | None:
    """What TensorFlow does with the graph, unless it fails."""
    plan = make_plan(dataclasses.replace(choice, pipeline=ORIGINALS[choice.pipeline]))
    try:
        return as_it_is(program, with_safeguards(program.graph, plan))
    except JitscopeError:
        return None


def _unpredicted(
    program: Program, plan: Plan, error: JitscopeError
) -> tuple[Plan, tuple[str, ...]]:
    """The plan for a graph with no prediction: each varying axis goes to a power of two."""
    steps, entries = program.workload.steps, list[str]()
    for name in sorted(program.workload.varying):
        declared = program.graph[name].get("shape", ShapeAttr(None)).shape or ()
        shapes = [feeds[name].shape for feeds in steps if name in feeds]
        axes = (axis for axis in range(len(declared)) if len({shape[axis] for shape in shapes}) > 1)
        entries += (f"{name}:{axis}=pow2" for axis in axes)
    dims = "; ".join(entries)
    return plan.with_options(BOUND, BoundShapesOptions(dims)), (notes.unpredicted(error, dims),)


def _handed_back(
    plan: Plan, original: Candidate, reasons: list[str]
) -> tuple[Plan, tuple[str, ...]]:
    forecast = Forecast(original.compilations, original.compilations)
    kept = dataclasses.replace(original.plan, pipeline=plan.pipeline, forecast=forecast)
    return kept, (notes.no_gain(original), *notes.blockers(original), *reasons)


def _best_rival(
    program: Program, plan: Plan, best: Candidate, original: Candidate | None
) -> Candidate:
    floor = original or best

    def rank(candidate: Candidate) -> tuple[bool, int]:
        return not candidate.compiles_all_of(floor), candidate.compilations

    def better(rival_plan: Plan, note: str) -> Candidate:
        with contextlib.suppress(JitscopeError):
            rival = bounded(program, rival_plan)
            if rank(rival) < rank(best):
                return dataclasses.replace(rival, notes=(note, *rival.notes))
            if rival.compilations < best.compilations and notes.UNCOMPILED_RIVAL not in best.notes:
                return dataclasses.replace(best, notes=(*best.notes, notes.UNCOMPILED_RIVAL))
        return best

    if "lower-control-flow" in plan.names:
        if rank(best) > (False, 1) and _has_plain_calls(program.graph):
            note = "Calls are inlined, so that the sizes inside them can be bounded."
            best = better(_lowering(plan, LowerOptions(inline_calls=True)), note)
        if best.recompiles_control_flow:
            note = "While, If and Case are lowered, so that the sizes inside them can be bounded."
            best = better(_lowering(plan, LowerOptions(inline_calls=True, unmarked=True)), note)
    if best.has_split:
        note = "Splitting a cluster at a window would not pay, so each stays whole."
        whole = _unsplit(best.plan)
        if plan.pipeline == "fix":
            best = better(with_safeguards(program.graph, _with_tensorflows_slices(whole)), note)
        best = better(whole, note)
    return best


def _has_plain_calls(graph: Graph) -> bool:
    calls = (body[name] for body in graph.all_bodies() for name in plain_calls(body))
    return any(not call.attrs.get(MUST_COMPILE) for call in calls)


def _lowering(plan: Plan, options: LowerOptions) -> Plan:
    return plan.with_options("lower-control-flow", options)


def _unsplit(plan: Plan) -> Plan:
    plan = plan.with_options(BOUND, BoundShapesOptions())
    plan = plan.with_options("dynamic-windows", WindowOptions(split_clusters=False))
    return plan.with_options("hoist-shape-math", HoistOptions(split_clusters=False))


def _with_tensorflows_slices(plan: Plan) -> Plan:
    """TensorFlow's own Slice rewrite never splits a cluster, as it checks nothing on the host."""
    names = plan.names
    at = names.index("dynamic-windows")
    names[at : at + 1] = "increase-dynamism", "decluster"
    return dataclasses.replace(plan, graph_passes=tuple(map(find_pass, names)))
