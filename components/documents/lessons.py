"""Turns a lesson's step into a document, a view and, for a question, the plan to measure."""

from ...formats import Selection
from ...formats.demos.lessons import LessonStep
from ...graph import JitscopeError
from ...graph.wording import listed
from ...passes import Plan
from ...view.state import ViewState
from .document import Document, documents


def document_for(start: Document, step: LessonStep) -> Document:
    """The document for a lesson's step. `start` is the one that the lesson began on."""
    choice = start.choice.overridden(step.pipeline, start.choice.passes, (), step.settings)
    policy = step.policy or start.policy
    if policy not in ("strict", "lazy"):
        raise JitscopeError(f"The lesson asks for the policy '{policy}'. Write strict or lazy.")
    model = start.model.companions.get(step.graph, start.model)
    if (model, choice, policy) == (start.model, start.choice, start.policy):
        return start
    selection = start.selection if model.graph is start.model.graph else Selection()
    return documents.open(
        model, selection, choice, "lazy" if policy == "lazy" else "strict", start.source
    )


def view_for(document: Document, step: LessonStep) -> ViewState:
    """Raises if the step points at something that is not there."""
    document.passes.wait()
    document.compile_time(step.workload_step).wait()
    stages = document.stages(step.workload_step)
    names = [stage.name for stage in stages]
    if step.stage not in names:
        raise JitscopeError(f"The lesson's stage '{step.stage}' is not one of {listed(names)}.")
    # XLA repeats its passes, and the first time that one changes something is meant.
    index = max(
        (i for i, name in enumerate(names) if name == step.stage), key=lambda i: stages[i].changed
    )
    sides = {"before": [stages[index].before], "after": [stages[index].after]}
    graphs = sides.get(step.mode, [*sides["before"], *sides["after"]])
    if step.function:
        graphs = [graph.body(step.function) for graph in graphs if step.function in graph.functions]
    absent = [n for n in (step.select, *step.highlight) if n and not any(n in g for g in graphs)]
    if absent or not graphs:
        missing = listed(absent if graphs else [step.function])
        raise JitscopeError(f"The lesson points at {missing}, which '{step.stage}' does not show.")
    fields = {
        "document": document.key,
        "stage": index,
        "step": step.workload_step,
        "mode": step.mode,
        "overlay": step.overlay,
        "selected": step.select or None,
        "highlight": step.highlight,
        "functions": [step.function] if step.function else [],
    }
    return ViewState.from_json(fields)


def plan_for(document: Document, step: LessonStep) -> Plan:
    """The passes up to the step's stage."""
    plan = document.plan.wait()
    return plan.first(plan.names.index(step.stage) + 1) if step.stage in plan.names else plan
