"""Runs the passes that need one cluster and one signature."""

from collections.abc import Iterator, Sequence

from ..ops import AbstractValue
from .base import Stage
from .plan import Plan, run_pass
from .tensorflow.encapsulate import Cluster
from .xla.specialize import PASS as SPECIALIZE
from .xla.specialize import SpecializeOptions


def run_compile_time_passes(
    cluster: Cluster, signature: Sequence[AbstractValue], plan: Plan
) -> Iterator[Stage]:
    """Yields each stage as it ends. The last one's graph is what gets compiled."""
    plan = plan.with_options(
        SPECIALIZE.name, SpecializeOptions(tuple(signature), cluster.constants)
    )
    graph = cluster.body
    for step in plan.compile_time_passes:
        stage = run_pass(step, graph, plan.options_of(step), cluster.name)
        graph = stage.after
        yield stage
