"""The part of a function's body that TensorFlow runs."""

from ..graph import Graph
from ..passes.prune import prune


def running_body(graph: Graph, function: str) -> Graph:
    """Without the stateless nodes that no result needs. Arguments and effects become targets."""
    body = graph.body(function)
    effects = (node.name for node in body if node.facts is None or node.facts.is_stateful)
    arguments = (node.name for node in body.arguments)
    body = body.replace(targets=tuple(dict.fromkeys((*body.targets, *arguments, *effects))))
    return prune(body).graph.replace(functions=graph.functions)
