"""A document: a model, what to compute from it, and what the passes make of it.

It never changes. Another workload, pipeline or option makes another one under another key, so two
browser tabs may start on one document and never affect each other.

The first picture needs this module, so the layers that it does not need are imported on use.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from cachetools import LRUCache

from ...formats import Model, Selection, make_program, opening_graph
from ...graph import Constant, Graph, NDArray, Program
from ...graph.cancelling import stop_if_cancelled
from ...passes import Kind, PassResult, Plan, Stage, recorded_stages, run_graph_passes
from ...passes.before_rewrites import before_rewrites
from ...passes.hlo import dumped_stages
from ..jobs.xla import through_xla
from .background import Task
from .recipes import Recipe

if TYPE_CHECKING:
    from ...analysis.shapes import Shapes
    from ...diagnosis import Verdict
    from ...graph.validation import Problem

_BYTES_A_DOCUMENT = 4 << 20
_BYTES_A_NODE = 4 << 10
"""An estimate that covers the node, its copies in the stages and their analyses."""

_XLA_KEPT = 4


class Document:
    def __init__(self, recipe: Recipe, model: Model, selection: Selection) -> None:
        self.recipe = recipe
        self.key = recipe.key
        self.model = model
        self.selection = selection
        self.choice = recipe.choice
        self.policy = recipe.policy
        self.last_wanted = 0.0
        """When a tab last asked for it, by the monotonic clock."""

        self.program: Task[Program] = Task(lambda: make_program(model, selection))
        self.plan: Task[Plan] = Task(self._make_plan)
        self.passes: Task[Graph] = Task(self._run_passes)
        """The task that gives the graph after the last graph pass."""
        self.verdict: Task[Verdict] = Task(self._explain)
        self.verdict_before_rewrites: Task[Verdict | None] = Task(self._explain_before_rewrites)
        self.problems: Task[Sequence[Problem]] = Task(self._find_problems)

        self._dumped = dumped_stages(model) if model.is_hlo else None
        self._stages = [next(self._dumped) if self._dumped else _as_loaded(model, selection)]
        self._stage_ended = threading.Condition()
        self._passes_over = False
        self.compile_time = functools.lru_cache(8)(self._compile_time)
        """By step: the task that gives the compile-time stages of every cluster."""
        self._xla: LRUCache[tuple[int, str | None], Task[Sequence[Stage]]] = LRUCache(_XLA_KEPT)
        self._shapes = functools.lru_cache(8)(self._infer_shapes)

    @property
    def source(self) -> str | None:
        """The path or `demo:NAME` that it came from; None for an upload."""
        return self.recipe.origin.path

    def key_of_module(self, module: str) -> str:
        return self.recipe.replace(module=module).key

    def start(self) -> None:
        """Starts the passes, and the verdict after them."""
        self.verdict.start()

    def cancel(self, step: int) -> None:
        """Gives up the passes and predictions that have not ended. The others' results stay."""
        predictions = (self.verdict_before_rewrites, self.verdict, self.compile_time(step))
        for task in (*predictions, self.passes, self.plan):
            task.cancel()
        self._end_passes()

    def as_far_as_it_got(self, step: int) -> Document:
        """Another document, which has the results that have come and cancels the rest."""
        stopped = Document(self.recipe.replace(is_stopped=True), self.model, self.selection)
        for name in ("plan", "passes", "verdict", "verdict_before_rewrites"):
            if (task := getattr(self, name)).done:
                setattr(stopped, name, task)
        stopped._stages = list(self._stages)
        stopped.cancel(step)
        return stopped

    def stages(
        self, step: int = 0, cluster: str | None = None, xla: bool = False
    ) -> Sequence[Stage]:
        """The stages that have ended: as loaded, the graph passes, one cluster's, then XLA's."""
        if self.passes.value is None:
            return tuple(self._stages)
        task = self.compile_time(step)
        task.start()
        later = self.xla(step, cluster).value if xla and task.done else None
        return (*self._stages, *task.of_cluster(cluster), *(later or ()))

    def stage(
        self, index: int, step: int = 0, cluster: str | None = None, xla: bool = False
    ) -> Stage:
        """Waits for the stage; gives the last one if there are not so many.

        It does not wait for XLA, which may take minutes.
        """
        if index >= len(self._stages):
            self.passes.start()
            with self._stage_ended:
                self._stage_ended.wait_for(lambda: index < len(self._stages) or self._passes_over)
        if index < len(self._stages):
            return self._stages[max(index, 0)]
        self.compile_time(step).settle()
        stages = self.stages(step, cluster, xla)
        return stages[min(index, len(stages) - 1)]

    def xla(self, step: int, cluster: str | None) -> Task[Sequence[Stage]]:
        """The task, under way, that gives XLA's stages. Ask after the compile-time passes."""
        passes = self.compile_time(step)
        fresh = Task(lambda: through_xla(passes.of_cluster(cluster), passes.error))
        with self._stage_ended:
            task = self._xla.setdefault((step, passes.chosen(cluster)), fresh)
        task.start()
        return task

    def drop_xla(self, step: int, cluster: str | None) -> None:
        """Gives that task up, so that asking again starts afresh."""
        with self._stage_ended:
            task = self._xla.pop((step, self.compile_time(step).chosen(cluster)), None)
        if task:
            task.cancel()

    def shapes(self, graph: Graph, step: int) -> Shapes:
        """The types that a step's feeds give a stage's graph. Callers share one inference."""
        return self._shapes(graph.original, step).wait()

    def feeds(self, step: int) -> Mapping[str, NDArray]:
        """A step's feeds; none if there is no workload, or if it does not fit the graph."""
        self.program.settle()
        steps = self.program.value.workload.steps if self.program.value else ()
        return steps[min(max(step, 0), len(steps) - 1)] if steps else {}

    @functools.cached_property
    def size_in_bytes(self) -> int:
        model = self.model
        graphs = [model.graph, *(graph for _, graph in model.recorded)]
        bodies = graphs + [function.body for function in model.graph.functions.values()]
        values = [node.attrs.get("value") for body in bodies for node in body]
        arrays = [value.stored for value in values if isinstance(value, Constant)]
        arrays += [*model.variables.values(), *(self.selection.feeds or {}).values()]
        held = sum(a.nbytes for a in arrays) + (model.package.size_in_bytes if model.package else 0)
        held += model.dump.size_in_memory if model.dump else 0
        return _BYTES_A_DOCUMENT + _BYTES_A_NODE * len(values) + held

    def _make_plan(self) -> Plan:
        from ...diagnosis import plan_passes

        return plan_passes(self.program.wait(), self.choice)

    def _run_passes(self) -> Graph:
        try:
            for stage in self._graph_stages():
                with self._stage_ended:
                    stop_if_cancelled()
                    self._stages.append(stage)
                    self._stage_ended.notify_all()
        finally:
            self._end_passes()
        if self._dumped:
            return self.model.graph  # A dump's last stage is not read until it is looked at.
        return self._stages[-1].after if len(self._stages) > 1 else self.program.wait().graph

    def _end_passes(self) -> None:
        with self._stage_ended:
            self._passes_over = True
            self._stage_ended.notify_all()

    def _graph_stages(self) -> Iterator[Stage]:
        if self._dumped:
            return self._dumped
        if self.model.recorded:
            return recorded_stages(self.model.graph, self.model.recorded)
        return run_graph_passes(self.program.wait().graph, self.plan.wait())

    def _compile_time(self, step: int) -> CompileTime:
        def compute() -> Iterable[Stage]:
            graph = self.passes.wait()
            if self.model.is_hlo:
                return ()
            from ...runtime import compile_time_stages

            program = self.program.wait()
            if self.model.recorded or not 0 <= step < len(program.workload):
                return ()
            return compile_time_stages(program, self.plan.wait(), graph, step)

        return CompileTime(compute)

    def _explain(self) -> Verdict:
        from ...diagnosis import explain
        from ...diagnosis.dumps import explain_dump

        self.passes.settle()  # Even if a pass failed, the verdict may be able to say why.
        if self.model.dump:
            return explain_dump(self.model.dump)
        passed = None if self.model.recorded else self.passes.value
        return explain(self.program.wait(), self.plan.wait(), self.policy, passed)

    def _explain_before_rewrites(self) -> Verdict | None:
        from ...diagnosis import explain

        predicted = self.verdict.wait().compilations is not None
        plan = None if self.model.is_hlo else before_rewrites(self.plan.wait())
        if plan is None or not predicted or self.model.recorded:
            return None
        return explain(
            self.program.wait(), plan, self.policy, self.stage(len(plan.graph_passes)).after
        )

    def _find_problems(self) -> Sequence[Problem]:
        from ...analysis.report import all_problems

        self.passes.settle()
        return () if self.model.is_hlo else all_problems(self.model.graph)

    def _infer_shapes(self, graph: Graph, step: int) -> Task[Shapes]:
        from ...analysis.shapes import infer_shapes
        from ...ops import AbstractValue

        known = {name: AbstractValue.of(value) for name, value in self.feeds(step).items()}
        return Task(lambda: infer_shapes(graph, known))


def _as_loaded(model: Model, selection: Selection) -> Stage:
    shown = opening_graph(model, selection)
    part = "as it was read" if shown is model.graph else "what its signature computes"
    return Stage("loaded", Kind.ANALYSIS, f"{model.name}, {part}.", shown, PassResult(shown))


class CompileTime(Task[None]):
    """One step's compile-time stages. Those before a pass that fails are kept."""

    def __init__(self, compute: Callable[[], Iterable[Stage]]) -> None:
        stages: list[Stage] = []
        super().__init__(lambda: stages.extend(compute()))
        self._stages = stages

    @property
    def stages(self) -> Sequence[Stage]:
        return tuple(self._stages) if self.done else ()

    @property
    def clusters(self) -> list[str]:
        return list(dict.fromkeys(stage.cluster for stage in self.stages if stage.cluster))

    def chosen(self, cluster: str | None) -> str | None:
        """The cluster to show. For one that the step lacks: its first, or the one that failed."""
        clusters = self.clusters
        return cluster if cluster in clusters or not clusters else clusters[-1 if self.error else 0]

    def of_cluster(self, cluster: str | None) -> list[Stage]:
        chosen = self.chosen(cluster)
        return [stage for stage in self.stages if stage.cluster == chosen]
