"""One plan, with what it is predicted to compile and what it leaves uncompiled."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Container
from dataclasses import dataclass

from ... import runtime
from ...graph import Graph, Program
from ...graph.attributes import MUST_COMPILE
from ...graph.functions import FUNCTIONAL_OPS, functions_used, reachable_functions
from ...ops import Trait, has_trait
from ...ops.core.traits import rounds
from ...passes import Plan, run_graph_passes
from ...passes.tensorflow.prune import without_unneeded
from ...runtime.results import RunResult
from ..export.functions import with_clustered_calls
from ..stages import final_graph


@dataclass(frozen=True, eq=False)
class Candidate:
    plan: Plan
    graph: Graph
    """After its passes."""
    result: RunResult
    notes: tuple[str, ...] = ()
    has_split: bool = False
    rounded: Container[str] = ()
    """The nodes that `bound-shapes` added."""
    hoisted: Container[str] = ()
    """The nodes that work out sizes on the host, which is no loss to compiled code."""

    @property
    def compilations(self) -> int:
        return self.result.compilations

    @property
    def recompiles_control_flow(self) -> bool:
        """Whether a cluster that still has several signatures holds a function."""
        holders = (node.cluster for node in self.graph.nodes_with_op(*FUNCTIONAL_OPS))
        return any(len(self.result.signatures.get(name or "", ())) > 1 for name in holders)

    @functools.cached_property
    def uncompiled(self) -> int:
        """How many ops of floating-point arithmetic run on the host."""
        graph = with_clustered_calls(without_unneeded(self.graph), self.plan)
        counts: dict[str, int] = {}

        def count(body: Graph) -> int:
            nodes = [n for n in body if not (n.cluster or n.attrs.get(MUST_COMPILE))]
            inner = (counts.get(name, 0) for n in nodes for name in functions_used(graph, [n]))
            return sum(rounds(n) and n.name not in self.hoisted for n in nodes) + sum(inner)

        for name in reachable_functions(graph, graph):
            counts[name] = count(graph.body(name))
        return count(graph)

    def compiles_all_of(self, other: Candidate) -> bool:
        """A candidate may not win by leaving work, or everything, uncompiled."""
        return (
            bool(self.compilations) >= bool(other.compilations)
            and self._products >= other._products
            and self.uncompiled <= other.uncompiled
        )

    @property
    def _products(self) -> int:
        return sum(
            count
            for op, count in self.result.compiled_ops.items()
            if has_trait(op, Trait.CONTRACTS)
        )


def as_it_is(program: Program, plan: Plan) -> Candidate:
    stages = list(run_graph_passes(program.graph, plan))
    graph, plan = final_graph(program, stages), dataclasses.replace(plan, ready=stages)
    return Candidate(plan, graph, runtime.predict(program, plan, graph=graph))
