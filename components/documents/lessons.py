"""Turns a lesson's step into a document, a view and, for a question, the plan to measure.

All three follow from the lesson's files alone, whatever was chosen on the page before.
"""

import functools
import typing
from collections.abc import Collection

from ...formats.demos.lessons import LessonStep
from ...graph import Graph, JitscopeError
from ...graph.wording import did_you_mean, listed, some
from ...passes import Plan, Stage
from ...passes.registry import CLUSTERING, PIPELINES
from ...view.state import Mode, Overlay, ViewState
from .background import Task
from .document import Document
from .recipes import Recipe
from .registry import documents

_ALLOWED = {
    "mode": typing.get_args(Mode),
    "overlay": typing.get_args(Overlay),
    "pipeline": ("", *PIPELINES),
    "policy": ("", "strict", "lazy"),
    "tab": ("", "Verdict", "Node", "XLA", "Run", "Fix", "Split", "Trace", "Edit"),
}


def step_of(shown: Document, number: int) -> tuple[Document, ViewState]:
    """A step of the lesson that `shown` belongs to. A fault names its file and its step."""
    step = shown.model.lesson[number]
    try:
        for key, allowed in _ALLOWED.items():
            if getattr(step, key) not in allowed:
                offer = ", ".join(filter(None, allowed))
                raise JitscopeError(f"{key} is '{getattr(step, key)}'. Write one of {offer}.")
        document = _document_for(shown, step)
        return document, _view_for(document, step).replace(lesson=number)
    except JitscopeError as error:
        raise JitscopeError(f"lesson.toml, step {number + 1}: {error}") from None


@functools.lru_cache(2)
def rehearsal(shown: Document) -> Task[object]:
    """The task that tries every step, and so fails on the first fault."""
    return Task(lambda: [step_of(shown, number) for number in range(len(shown.model.lesson))])


def plan_for(document: Document, step: LessonStep) -> Plan:
    """The passes up to the step's stage, but at least until there are clusters to compile."""
    plan = document.plan.wait()
    names = ["loaded", *plan.names]
    if step.stage not in names:
        return plan
    clustered = next((count for count, name in enumerate(names) if name in CLUSTERING), 0)
    return plan.first(max(names.index(step.stage), clustered))


def _document_for(shown: Document, step: LessonStep) -> Document:
    assert shown.model.demo
    usual = Recipe.of_demo(shown.model.demo, shown.recipe.origin)
    choice = usual.choice.overridden(step.pipeline, None, (), step.settings)
    recipe = usual.replace(graph=step.graph, choice=choice, policy=step.policy or usual.policy)
    return documents.make(recipe)


def _view_for(document: Document, step: LessonStep) -> ViewState:
    document.passes.wait()
    document.compile_time(step.workload_step).wait()
    stages = document.stages(step.workload_step)
    names = [stage.name for stage in stages]
    if step.stage not in names:
        raise JitscopeError(
            f"The stage '{step.stage}' is not one of {listed(dict.fromkeys(names))}."
        )
    # XLA repeats its passes, and the first time that one changes something is meant.
    index = max(
        (i for i, name in enumerate(names) if name == step.stage), key=lambda i: stages[i].changed
    )
    nodes = {name for graph in _shown(stages[index], step) for name in graph.nodes}
    for name in filter(None, (step.select, *step.highlight)):
        _require(name, nodes, f"node of '{step.stage}'")
    fields = {
        "document": document.key,
        "stage": index,
        "step": step.workload_step,
        "mode": step.mode,
        "overlay": step.overlay,
        "selected": step.select or None,
        "highlight": step.highlight,
        "functions": [step.function] if step.function else [],
        "tab": step.tab or "Node",
    }
    return ViewState.from_json(fields)


def _shown(stage: Stage, step: LessonStep) -> list[Graph]:
    sides = {"before": [stage.before], "after": [stage.after]}
    graphs = sides.get(step.mode, [stage.before, stage.after])
    if not step.function:
        return graphs
    _require(step.function, {name for graph in graphs for name in graph.functions}, "function here")
    return [graph.body(step.function) for graph in graphs if step.function in graph.functions]


def _require(name: str, known: Collection[str], what: str) -> None:
    if name not in known:
        offer = did_you_mean(name, known, most=3) or f"It has {some(sorted(known)) or 'none'}."
        raise JitscopeError(f"'{name}' is no {what}. {offer}")
