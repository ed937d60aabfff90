"""Tries a piece of advice on the workload. Only what has passed is shown as code."""

import functools
import keyword
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ... import runtime
from ...graph import JitscopeError, Program, Workload
from ...graph.wording import counted
from ...passes import PassChoice, Plan, run_graph_passes
from ...passes.registry import FIXES, find_pass
from ...passes.tensorflow.prune import without_unneeded
from ...runtime.results import RunResult
from ..export import exported
from ..planner import plan_passes
from ..proof.reference import Reference, run_steps
from ..proof.verifying import verify
from ..stages import final_graph
from .axes import InputAxis
from .findings import Advice

_MULTIPLE = 32
_MOST_FIRINGS = 4_000
_MOST_PRODUCTS = 1e9
_WRITE_FIX = """import jitscope

def write_fix(source, workload, **options):  # The arguments of jitscope.explain.
    jitscope.save(jitscope.fix(source, workload, **options).graph, "fixed.pb")"""


@dataclass(frozen=True, eq=False)
class Trials:
    program: Program
    plan: Plan
    before: RunResult

    @functools.cached_property
    def is_possible(self) -> bool:
        """A verdict must stay quick, and equal outputs on a workload of zeros show nothing."""
        steps, bodies = (
            self.program.workload.steps,
            without_unneeded(self.program.graph).all_bodies(),
        )
        feeds = [value for step in steps for value in step.values()]
        constants = (n.attr("value").size for b in bodies for n in b.nodes_with_op("Const"))
        weights = sum(constants) + sum(value.size for value in self.program.variables.values())
        floats = [value for value in feeds if value.dtype.kind == "f"]
        return (
            self.plan.pipeline in FIXES
            and max(sum(map(len, bodies)) * len(steps), len(self.before.events)) <= _MOST_FIRINGS
            and weights * sum(value.size for value in feeds) <= _MOST_PRODUCTS
            and (not floats or any(value.any() for value in floats))
        )

    def padding(self, groups: Sequence[Sequence[InputAxis]]) -> Advice | None:
        """Zeros behind each of these axes, if the graph happens to ignore them."""
        names = {
            self.program.labels.get(name, name): name for name in self.program.workload.steps[0]
        }
        axes = [axis for group in groups for axis in group]
        labels = dict.fromkeys(axis.label for axis in axes)
        if not (self.is_possible and labels and all(map(_is_variable, labels))):
            return None
        first = self.program.workload.steps[0]
        lines = (_pad_line(label, first[names[label]].ndim, axes) for label in labels)
        code = "\n".join(["import numpy as np", "", *lines])
        try:
            steps = tuple(_after(code, step, names) for step in self.program.workload.steps)
            padded = self.program.replace(workload=Workload(steps))
            after = runtime.predict(padded, self.plan).compilations
            if after >= self.before.compilations:
                return None
            found = run_steps(padded, {str(number): step for number, step in enumerate(steps)})
            difference = Reference(self.program).judge(found.outputs | found.variables)
        except (JitscopeError, KeyError, ValueError):
            return None
        if found.refusals or not difference.agrees:
            return None
        return Advice(f"Plain zeros {self._outcome(after)}:", code)

    def fix(self, inputs: Collection[str]) -> Advice | None:
        """jitscope's own rewrite, if that makes these inputs cause fewer compilations."""
        if not self.is_possible or (after := self._fixed) is None:
            return None
        counts = map(_blames, (after, self.before))
        remaining, caused = (sum(count[name] for name in inputs) for count in counts)
        if inputs and remaining >= caused:
            return None
        return Advice(
            f"Or have jitscope rewrite the graph. That {self._outcome(after.compilations)}:",
            _WRITE_FIX,
        )

    @functools.cached_property
    def _fixed(self) -> RunResult | None:
        clustering = vars(self.plan.options_of(find_pass("cluster")))
        settings = {f"cluster.{name}": value for name, value in clustering.items()}
        try:
            fix = PassChoice(FIXES[self.plan.pipeline], settings=settings)
            plan = plan_passes(self.program, fix)
            graph = final_graph(self.program, list(run_graph_passes(self.program.graph, plan)))
            after = runtime.predict(self.program, plan, graph=graph)
            if after.compilations >= self.before.compilations:
                return None
            verification, _ = verify(self.program, exported(self.program, graph, plan), {})
        except JitscopeError:
            return None
        return after if verification.difference.agrees else None

    def _outcome(self, after: int) -> str:
        before = counted(self.before.compilations, "compilation")
        return f"gave equal outputs on this workload, and took {before} to {after:,}"


def _blames(result: RunResult) -> Counter[str]:
    causes = (item.cause for step in result.steps for item in step.compiled)
    return Counter(name for cause in causes for name in cause.inputs)


def _is_variable(label: str) -> bool:
    """Only such a name goes into code, so that no name can change what that does."""
    return (
        label.isascii() and label.isidentifier() and not keyword.iskeyword(label) and label != "np"
    )


def _pad_line(name: str, rank: int, axes: Collection[InputAxis]) -> str:
    rows = (
        f"(0, -{name}.shape[{axis}] % {_MULTIPLE})" if (name, axis) in axes else "(0, 0)"
        for axis in range(rank)
    )
    return f"{name} = np.pad({name}, [{', '.join(rows)}])"


def _after(code: str, feeds: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """The feeds as the very code that the user is shown leaves them."""
    scope = {label: feeds[name] for label, name in names.items() if _is_variable(label)}
    exec(code, scope)
    return {**feeds, **{names[label]: scope[label] for label in names if _is_variable(label)}}
