"""What TensorFlow makes of a function's body before it runs it."""

import dataclasses

from ...graph import Graph
from ...passes.plan import Plan
from ...passes.tensorflow.cluster_marked import PASS as CLUSTER_MARKED
from ...passes.tensorflow.prune import prune


def running_body(graph: Graph, function: str) -> Graph:
    """A body less the stateless nodes that no result needs. Arguments and effects are targets."""
    body = graph.body(function)
    effects = (node.name for node in body if node.facts is None or node.facts.is_stateful)
    arguments = (node.name for node in body.arguments)
    body = body.replace(targets=tuple(dict.fromkeys((*body.targets, *arguments, *effects))))
    return prune(body).graph.replace(functions=graph.functions)


def plan_for_bodies(plan: Plan, is_called: bool = True) -> Plan | None:
    """The passes for a function's body; None if they would make no cluster.

    TensorFlow runs its graph passes again on the body of a `PartitionedCall`. In that of a loop or
    a conditional only the marked calls are compiled. Bounds name the top level's tensors and
    clusters, so they do not carry over.
    """
    if {"cluster", "cluster-marked"}.isdisjoint(plan.names):
        return None
    kept = tuple(step for step in plan.graph_passes if step.name != "bound-shapes")
    return dataclasses.replace(plan, graph_passes=kept if is_called else (CLUSTER_MARKED,))
