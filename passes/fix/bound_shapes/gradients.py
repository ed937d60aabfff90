"""Brings the axes of a gradient's sum into its cluster, where the padder can see their origin."""

from collections.abc import Collection

from ....graph import Builder, Graph
from ...base import Decision
from ...rewriting.padding.finishing import without_leftovers
from ...rewriting.padding.gradients import AXES_OP, undone_broadcast


def with_summed_axes(graph: Graph, clusters: Collection[str]) -> tuple[Graph, list[Decision]]:
    build, decisions, originals = Builder(graph), [], []
    for node in (node for node in graph.nodes_with_op("Sum") if node.cluster in clusters):
        axes = graph[node.inputs[1].node]
        if axes.op == AXES_OP and axes.cluster != node.cluster and undone_broadcast(graph, node):
            copy = build.within(node.name, node.cluster).node(AXES_OP, *axes.inputs, name="axes")
            build.add(node.replace(inputs=(node.inputs[0], copy.output(node.inputs[1].port))))
            reason = "gets its axes from the shapes themselves, inside its cluster"
            decisions.append(Decision(node.name, reason, True, (node.name,), added=(copy.name,)))
            originals.append(axes.name)
    if not decisions:
        return graph, []
    return without_leftovers(graph, graph.edited(build.nodes.values()), originals), decisions
