"""The ops through which a graph reads its own input, from a queue or a dataset.

jitscope runs none of them, so a workload has to stand in for their results.
"""

from collections.abc import Iterator

from ...graph import Graph, Node, Shape, ShapeAttr
from ...graph.paths import ancestors
from ...graph.ports import output_ports

_BATCHED_OPS = ("QueueDequeueMany", "QueueDequeueManyV2", "QueueDequeueUpTo", "QueueDequeueUpToV2")
_QUEUE_OPS = ("QueueDequeue", "QueueDequeueV2", *_BATCHED_OPS)
_DATASET_OPS = ("IteratorGetNext", "IteratorGetNextSync")
_WRITTEN = "_output_shapes"


def read_inputs(graph: Graph) -> list[Node]:
    """A placeholder for each result of those ops that the graph needs, named as that tensor."""
    readers = graph.nodes_with_op(*_QUEUE_OPS, *_DATASET_OPS)
    needed = ancestors(graph, graph.ends or graph.nodes) if readers else set()
    return [x for node in readers if node.name in needed for x in results_of(graph, node)]


def with_stated_shapes(graph: Graph) -> Graph:
    """The graph with each of those ops saying what its queue or its dataset says of its results.

    That is where shape inference looks, and a prediction would otherwise have to guess.
    """
    edits = []
    for node in graph.nodes_with_op(*_QUEUE_OPS, *_DATASET_OPS):
        ports = range(len(output_ports(node)))
        shapes = [_shape(graph, node, port) for port in ports]
        if shapes != [_listed_shape(node, _WRITTEN, port) for port in ports]:
            edits.append(node.with_attrs({_WRITTEN: tuple(map(ShapeAttr, shapes))}))
    return graph.edited(edits) if edits else graph


def results_of(graph: Graph, node: Node) -> Iterator[Node]:
    """A placeholder for each result of the node that is read, with the type that the graph
    states."""
    read = {edge.port for edge in graph.consumers(node.name)}
    for number, port in enumerate(output_ports(node, graph.functions)):
        if number in read and port.dtype:
            name, shape = str(node.output(number)), ShapeAttr(_shape(graph, node, number))
            yield Node(name, "Placeholder", attrs={"dtype": port.dtype, "shape": shape})


def _shape(graph: Graph, node: Node, port: int) -> Shape:
    for name in (_WRITTEN, "output_shapes"):
        if (shape := _listed_shape(node, name, port)) is not None:
            return shape
    queue = graph.nodes.get(node.inputs[0].node) if node.op in _QUEUE_OPS and node.inputs else None
    element = _listed_shape(queue, "shapes", port) if queue else None
    if element is None or node.op not in _BATCHED_OPS:
        return element
    count = None if "UpTo" in node.op else graph.constant(node.inputs[-1])  # The last may be short.
    return (int(count.array) if count and not count.shape else None, *element)


def _listed_shape(node: Node, name: str, port: int) -> Shape:
    shapes = node.attrs.get(name)
    item = shapes[port] if isinstance(shapes, tuple) and port < len(shapes) else None
    return item.shape if isinstance(item, ShapeAttr) else None
