"""All the stages that a program goes through for one step."""

from collections.abc import Sequence

from .. import runtime
from ..graph import Graph, JitscopeError, Program
from ..graph.wording import counted
from ..passes import Plan, Stage, run_graph_passes


def all_stages(program: Program, plan: Plan, step: int = 0) -> list[Stage]:
    """The graph passes, then, if there is a workload, the compile-time passes of each cluster."""
    steps = len(program.workload)
    if not 0 <= step < max(steps, 1):
        raise JitscopeError(f"There is no step {step}: the workload has {counted(steps, 'step')}.")
    stages = list(run_graph_passes(program.graph, plan))
    if steps:
        stages += runtime.compile_time_stages(program, plan, final_graph(program, stages), step)
    return stages


def with_xla_stages(stages: Sequence[Stage], device: str | None = None) -> list[Stage]:
    """The stages, then XLA's own for each of their clusters, which is compiled for that."""
    from ..runtime.xla_passes import dump_cluster, stages_after

    lasts = {stage.cluster: stage for stage in stages if stage.cluster}
    if not lasts:
        raise JitscopeError(
            "This step compiles no cluster, so XLA runs no pass. Give the graph a workload, or "
            "choose the jit-compile pipeline."
        )
    dumps = ((last, dump_cluster(last.after, name, device)) for name, last in lasts.items())
    return [*stages, *(stage for dump in dumps for stage in stages_after(*dump))]


def final_graph(program: Program, stages: list[Stage]) -> Graph:
    """The graph after the last graph pass."""
    return next((s.after for s in reversed(stages) if s.cluster is None), program.graph)
