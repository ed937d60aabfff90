"""The graph that space-to-batch makes of one step."""

from ...graph import Graph, JitscopeError, Program, ShapeAttr
from ...graph.facts import PLACEHOLDER_OPS
from ...passes import Plan
from ...passes.plan import run_pass
from ...passes.xla.space_to_batch import PASS as SPACE_TO_BATCH
from ...runtime.workloads import feeds_of


def split_for_step(program: Program, plan: Plan, graph: Graph, step: int) -> Graph:
    """`graph` after space-to-batch, with placeholders that take only the shapes of one step.

    The whole graph is converted, not each specialised cluster: those have one call's values built
    in, and would be wrong for any other feed and for a loop's later iterations.
    """
    feeds = feeds_of(program, step) if program.workload.steps else {}
    fed = (node for node in graph.nodes_with_op(*PLACEHOLDER_OPS) if node.name in feeds)
    pinned = graph.edited(n.with_attrs({"shape": ShapeAttr(feeds[n.name].shape)}) for n in fed)
    stage = run_pass(SPACE_TO_BATCH, pinned, plan.options_of(SPACE_TO_BATCH))
    if not stage.changed:
        first = stage.decisions[0]
        raise JitscopeError(
            f"space-to-batch splits nothing for step {step}, so there is no converted graph to "
            f"write: {first.subject} {first.reason}. Change its options, or leave the pass out."
        )
    return stage.after
