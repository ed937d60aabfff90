"""Runs the passes that need one cluster and one signature."""

from collections.abc import Iterator, Sequence

from ..ops import Known
from .base import Stage
from .clusters import Cluster
from .plan import Plan, run_pass
from .specialize import PASS as SPECIALIZE
from .specialize import Binding


def run_compile_time_passes(
    cluster: Cluster, signature: Sequence[Known], plan: Plan
) -> Iterator[Stage]:
    """Yields each stage as it ends. The last one's graph is what gets compiled."""
    plan = plan.with_options(SPECIALIZE.name, Binding(tuple(signature), cluster.constants))
    graph = cluster.body
    for step in plan.compile_time_passes:
        stage = run_pass(step, graph, plan.options_of(step), cluster.name)
        graph = stage.after
        yield stage
