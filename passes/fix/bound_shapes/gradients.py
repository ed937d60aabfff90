"""Spells out the sums that undo a broadcast in a gradient, so that they can be bounded.

TensorFlow writes `Reshape(Sum(gradient, BroadcastGradientArgs(...)), shape)`. The axes of that sum
are those on which `shape` is 1, so they would change with sizes that no longer key the cache.
"""

from collections.abc import Collection

from ....analysis.shapes import Shapes, infer_shapes
from ....graph import Builder, Graph, Node, TensorRef
from ...base import Decision
from ...rewriting.padding.finishing import without_leftovers

_AXES_OP = "BroadcastGradientArgs"


def fix_summed_axes(graph: Graph, clusters: Collection[str]) -> tuple[Graph, list[Decision]]:
    sums = [n for n in graph.nodes_with_op("Sum") if n.cluster in clusters and _undoes(graph, n)]
    if not sums:
        return graph, []
    shapes, build, decisions = infer_shapes(graph), Builder(graph), []
    for node in sums:
        count = len(build.nodes)
        if result := _summed(build, shapes, node):
            added = tuple(build.nodes)[count:]
            last = build.within(node.name, node.cluster).node("Identity", result)
            del build.nodes[last.name]
            build.add(last.replace(name=node.name, controls=node.controls))
            reason = "sums over fixed axes now; a sum is used only where the input's size was 1"
            decisions.append(Decision(node.name, reason, True, (node.name,), added=added))
    edited = graph.edited(build.nodes.values())
    return without_leftovers(graph, edited, [node.inputs[1].node for node in sums]), decisions


def _target(graph: Graph, node: Node) -> TensorRef:
    """The shape of the input whose gradient this is."""
    axes = node.inputs[1]
    return graph[axes.node].inputs[axes.port]


def _undoes(graph: Graph, node: Node) -> bool:
    if graph[node.inputs[1].node].op != _AXES_OP or node.output() in graph.outputs:
        return False
    operands = node.output(), _target(graph, node)
    readers = (graph[edge.target] for edge in graph.consumers(node.name))
    return all(
        node.output() not in reader.inputs or (reader.op, reader.inputs) == ("Reshape", operands)
        for reader in readers
    )


def _summed(build: Builder, shapes: Shapes, node: Node) -> TensorRef | None:
    """None if a rank is unknown."""
    target = _target(build.graph, node)
    rank, sizes = shapes[node.inputs[0]].rank, shapes[target].ints
    if rank is None or sizes is None or rank < len(sizes):
        return None
    # New constants wait for this node, which puts them in the sum's frame and branch.
    gradient = build.within(node.name, node.cluster).op("Identity", node.inputs[0], name="input")
    build = build.within(node.name, node.cluster, [gradient.node])
    missing = rank - len(sizes)
    if axes := [axis for axis, size in enumerate([1] * missing + list(sizes)) if size == 1]:
        gradient = build.op("Sum", gradient, axes, keep_dims=True)
    for position in (position for position, size in enumerate(sizes) if size is None):
        size = build.op("GatherV2", target, position, 0, name="size")
        gradient = _summed_if_one(build, gradient, rank, missing + position, size)
    return gradient


def _summed_if_one(
    build: Builder, gradient: TensorRef, rank: int, axis: int, size: TensorRef
) -> TensorRef:
    """Puts the sum in front of the gradient, and takes one or the other. Either may be longer."""
    both = build.op("ConcatV2", [build.op("Sum", gradient, axis, keep_dims=True), gradient], axis)
    start = build.op("Cast", build.op("NotEqual", size, 1), DstT=build.dtype(size))
    begin = build.op("Pack", [start if at == axis else 0 for at in range(rank)])
    extent = build.op("Pack", [size if at == axis else -1 for at in range(rank)])
    return build.op("Slice", both, begin, extent)
