"""Which passes run, with which options, and the driver that runs them."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..formats.demos.catalog import Demo, find_demo
from ..formats.model import DEMO_PREFIX
from ..graph import Graph, JitscopeError
from ..graph.cancelling import stop_if_cancelled
from .base import Kind, Pass, PassResult, Stage
from .options import read_options
from .origins import with_origins
from .registry import COMPILE_TIME, PIPELINES, find_pass
from .verify import require_no_new_problems


@dataclass(frozen=True)
class PassChoice:
    """The passes as a user asks for them."""

    pipeline: str = "tensorflow"
    passes: Sequence[str] | None = None
    """The passes to run in place of the pipeline's graph passes, if any."""
    also: Sequence[str] = ()
    settings: Mapping[str, object] = field(default_factory=dict)
    """Keyed `pass.option`."""

    @staticmethod
    def of_demo(demo: Demo) -> PassChoice:
        """The passes that a demo is meant to be seen with."""
        return PassChoice(demo.pipeline, None, tuple(demo.also), demo.settings)

    @staticmethod
    def for_source(source: object) -> PassChoice:
        """What runs unless a user says otherwise: for `demo:NAME`, that demo's passes."""
        if isinstance(source, str) and source.startswith(DEMO_PREFIX):
            return PassChoice.of_demo(find_demo(source.removeprefix(DEMO_PREFIX)))
        return PassChoice()

    def overridden(
        self,
        pipeline: str | None,
        passes: Sequence[str] | None,
        also: Sequence[str],
        settings: Mapping[str, object],
        target: str | None = None,
    ) -> PassChoice:
        """The choice with what a user asked for on top."""
        extra = tuple(dict.fromkeys((*self.also, *also)))
        settings = {**settings, "cluster.target": target} if target else settings
        return PassChoice(pipeline or self.pipeline, passes, extra, {**self.settings, **settings})


@dataclass(frozen=True)
class Forecast:
    """Compilations, without a fix and with it."""

    before: int
    after: int

    @property
    def gains(self) -> bool:
        return self.after < self.before


@dataclass(frozen=True, eq=False)
class Plan:
    pipeline: str
    graph_passes: tuple[Pass, ...]
    """Analysis steps included."""
    compile_time_passes: tuple[Pass, ...]
    options: Mapping[str, Any] = field(default_factory=dict)
    """By pass, where they are not the defaults."""
    ready: Sequence[Stage] = ()
    """The first graph passes' stages, if a planner has had to run them already."""
    planning_s: float = 0.0
    """What that planner took. A run that makes its own graph counts it in its total."""
    forecast: Forecast | None = None
    """What that planner predicts for the workload."""

    @property
    def names(self) -> list[str]:
        """The names of the graph passes."""
        return [step.name for step in self.graph_passes]

    def first(self, count: int) -> Plan:
        """The plan with only its first `count` graph passes."""
        return dataclasses.replace(self, graph_passes=self.graph_passes[:count])

    def with_pass(self, name: str, position: int) -> Plan:
        """The plan with one more graph pass, unless it has that one already."""
        if name in self.names:
            return self
        steps = (*self.graph_passes[:position], find_pass(name), *self.graph_passes[position:])
        return dataclasses.replace(self, graph_passes=steps)

    def without_extras(self) -> Plan:
        """The plan with only the compile-time passes that every cluster gets."""
        usual = tuple(step for step in self.compile_time_passes if step.name in COMPILE_TIME)
        return dataclasses.replace(self, compile_time_passes=usual)

    def options_of(self, step: Pass) -> Any:
        return self.options.get(step.name) or step.options()

    def with_options(self, name: str, options: object) -> Plan:
        return dataclasses.replace(self, options={**self.options, name: options}, ready=())


def make_plan(choice: PassChoice) -> Plan:
    """The plan for a choice. For `fix` use `diagnosis.plan_passes`, which adds the bounds."""
    if choice.pipeline not in PIPELINES:
        offer = ", ".join(PIPELINES)
        raise JitscopeError(f"There is no pipeline '{choice.pipeline}'. Choose from {offer}.")
    names = PIPELINES[choice.pipeline] if choice.passes is None else choice.passes
    steps = [find_pass(name) for name in (*names, *choice.also)]
    extra = [step.name for step in steps if step.kind is Kind.COMPILE_TIME]
    # Pruning is what a session does first, so what follows it is clustered as in a session.
    settings: dict[str, dict[str, object]] = {"cluster": {"as_session": "prune" in names}}
    for key, value in choice.settings.items():
        name, dot, option = key.partition(".")
        if not dot:
            raise JitscopeError(f"'{key}' does not name an option. Write pass.option=value.")
        settings.setdefault(name, {})[option] = value
    return Plan(
        choice.pipeline,
        graph_passes=tuple(step for step in steps if step.kind is not Kind.COMPILE_TIME),
        compile_time_passes=tuple(map(find_pass, dict.fromkeys((*COMPILE_TIME, *extra)))),
        options={name: read_options(find_pass(name), values) for name, values in settings.items()},
    )


def run_pass(step: Pass, graph: Graph, options: object, cluster: str | None = None) -> Stage:
    stop_if_cancelled()
    result = step.run(graph, options)
    if result.graph is not graph:
        result = dataclasses.replace(result, graph=with_origins(graph, result))
        require_no_new_problems(step.name, graph, result.graph)
    return Stage(step.name, step.kind, step.summary, graph, result, cluster)


def run_graph_passes(graph: Graph, plan: Plan) -> Iterator[Stage]:
    """Yields each stage as it ends, so a caller keeps those before a pass that fails."""
    ready = iter(plan.ready)
    for step in plan.graph_passes:
        stage = next(ready, None)
        if stage is None or stage.before is not graph or stage.name != step.name:
            stage = run_pass(step, graph, plan.options_of(step))
        graph = stage.after
        yield stage


def recorded_stages(graph: Graph, recorded: Iterable[tuple[str, Graph]]) -> Iterator[Stage]:
    """TensorFlow's own passes, from the graph that it dumped after each."""
    for name, after in recorded:
        yield Stage(name, Kind.GRAPH, "As TensorFlow dumped it.", graph, PassResult(after))
        graph = after
