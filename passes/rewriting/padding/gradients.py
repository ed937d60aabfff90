"""The sums that undo a broadcast in a gradient.

TensorFlow writes `Reshape(Sum(gradient, BroadcastGradientArgs(...)), shape)`. The axes of that sum
are those on which `shape` is 1, so they would change with sizes that no longer key the cache.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ....graph import Graph, Node, TensorRef
from ....ops.padding import Buffer, PadContext
from ....ops.padding.buffers import ONE, replaced
from ....ops.padding.masks import known_equal, mask, window
from ....ops.sizes.polynomials import Size
from ....ops.sizes.symbolic import equal, maximum

AXES_OP = "BroadcastGradientArgs"


class UndoneBroadcast(NamedTuple):
    shapes: tuple[TensorRef, TensorRef]
    """The shape of the input whose gradient this is, then that of the other."""
    first_axis: int
    """The gradient's axis at which those shapes begin. An einsum may have named axes in front."""


def undone_broadcast(graph: Graph, node: Node) -> UndoneBroadcast | None:
    """None unless the node is such a sum, and its readers cannot tell if it keeps its axes."""
    if node.op != "Sum":
        return None
    axes, first = node.inputs[1], 0
    if (adding := graph[axes.node]).op in ("Add", "AddV2"):
        offset, axes = sorted(adding.inputs, key=lambda ref: graph.constant(ref) is None)
        constant = graph.constant(offset)
        if constant is None or constant.shape:
            return None
        first = int(constant.array)
    if graph[axes.node].op != AXES_OP or not (node.attr("keep_dims") or _is_reshaped(graph, node)):
        return None
    shapes = graph[axes.node].inputs
    return UndoneBroadcast((shapes[axes.port], shapes[1 - axes.port]), first)


def _is_reshaped(graph: Graph, node: Node) -> bool:
    edges = (edge for edge in graph.consumers(node.name) if not edge.is_control)
    is_read_so = all((graph[edge.target].op, edge.slot) == ("Reshape", 0) for edge in edges)
    return is_read_so and node.output() not in graph.outputs


def summed_to(op: PadContext, x: Buffer, sizes: Sequence[Size], first_axis: int) -> Buffer:
    """The gradient, summed along each axis whose size is to be 1. It keeps its rank."""
    wanted = dict(enumerate(sizes, first_axis))
    if max(wanted, default=-1) >= x.rank:
        raise op.error(f"it sums over more axes than {x.type} has")
    if axes := [axis for axis, size in wanted.items() if size == 1 != x.dims[axis].size]:
        x = _summed(op, x, axes)
    for axis, size in wanted.items():
        own, is_one = x.dims[axis], equal(size, 1)
        if is_one == 0 or known_equal(op, own.size, size):
            continue
        fault = "a gradient of size {} is not that of an input of size {}"
        op.require([maximum(is_one, equal(own.size, size))], fault, own.size, size)
        op.notes.append(f"axis {axis} is summed only in a call in which the input's size is 1")
        either = op.emit.op("SelectV2", op.emit.flag(is_one), _summed(op, x, [axis]), x)
        dims = replaced(x.dims, axis, op.dimension(size, "shape"))
        x = window(op, x.held_in(either), [0] * x.rank, dims)
    return x


def _summed(op: PadContext, x: Buffer, axes: Sequence[int]) -> Buffer:
    ref = op.emit.op("Sum", mask(op, x, axes, 0), op.emit.vector(axes), keep_dims=True)
    return x.held_in(ref, (ONE if axis in axes else dim for axis, dim in enumerate(x.dims)))
