"""XLA's `SpaceToBatchConverter`: a space axis of a small-batch convolution becomes batch.

`chains` sweeps a body, `rules` says which op runs on pieces and how, `geometry` works out their
lengths, and `cutter` adds the nodes.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ....analysis.shapes import Shapes, infer_shapes
from ....analysis.shapes.knowledge import join
from ....graph import Graph
from ....graph.functions import functions_used, reachable_functions
from ...base import Decision, Kind, Pass, PassResult
from .candidates import CONVOLUTION_OPS
from .chains import convert_body
from .options import SpaceToBatchOptions

__all__ = ["PASS", "SpaceToBatchOptions", "space_to_batch"]


def space_to_batch(graph: Graph, options: SpaceToBatchOptions) -> PassResult:
    """Converts each body on its own, so pieces never cross a call."""
    bodies = (graph, *map(graph.body, reachable_functions(graph, graph)))
    if not any(body.nodes_with_op(*CONVOLUTION_OPS) for body in bodies):
        return PassResult(graph, (Decision("the graph", "has no convolution"),))
    results = {
        function: convert_body(shapes.graph, shapes, options, function)
        for function, shapes in list(_shapes_of_bodies(graph))
    }
    functions = [
        graph.function(name).replace(body=result.graph.replace(functions={}))
        for name, result in results.items()
        if name and result.graph is not graph.body(name)
    ]
    top = results[None].graph
    return _combined(top.with_functions(functions) if functions else top, results)


def _shapes_of_bodies(graph: Graph) -> Iterator[tuple[str | None, Shapes]]:
    """Callers come first. A function knows of its arguments only what holds at every call."""
    calls: dict[str, list[Shapes]] = defaultdict(list)
    for function in (None, *reversed(reachable_functions(graph, graph))):
        shapes = (
            _at_every_call(graph, function, calls[function]) if function else infer_shapes(graph)
        )
        for node in shapes.graph:
            for callee in functions_used(graph, [node]):
                calls[callee].append(shapes.call(node.name, callee))
        yield function, shapes


def _at_every_call(graph: Graph, function: str, calls: Sequence[Shapes]) -> Shapes:
    body = graph.body(function)
    if not calls or function in reachable_functions(graph, body):
        return infer_shapes(body)
    arguments = {
        node.name: functools.reduce(join, (call[node.output()] for call in calls))
        for node in body.arguments
    }
    return infer_shapes(body, arguments)


def _combined(graph: Graph, results: Mapping[str | None, PassResult]) -> PassResult:
    """Tags and records go by name alone, so a name that two bodies use keeps the top level's."""
    uses = Counter(name for result in results.values() for name in result.graph.nodes)
    top, every = results[None], results.values()
    tags = {name: tag for r in every for name, tag in r.tags.items() if uses[name] == 1}
    details = {name: item for r in every for name, item in r.details.items() if name not in graph}
    return PassResult(
        graph,
        tuple(decision for result in every for decision in result.decisions),
        tags={**tags, **top.tags},
        folds=tuple(fold for result in every for fold in result.folds),
        details={**details, **top.details},
    )


PASS = Pass(
    "space-to-batch",
    Kind.COMPILE_TIME,
    "Cuts a space axis of each small-batch convolution into pieces, and stacks them as batch.",
    space_to_batch,
    SpaceToBatchOptions,
)
