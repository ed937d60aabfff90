"""Clusters whose arguments all stay run-time values, as inside an XLA computation."""

import dataclasses

import numpy as np

from jitscope.graph import Node, ShapeAttr
from jitscope.graph.text import parse
from jitscope.passes.rewriting.padding import pad_cluster
from jitscope.passes.xla.dynamic_conditional import dynamic_conditional
from jitscope.passes.xla.pad_dynamic import pad_dynamic


def specialized(text):
    """The graph with an `_Arg` of the same shape for each placeholder."""
    graph = parse(text)
    placeholders = enumerate(graph.nodes_with_op("Placeholder"))
    return graph.edited(_argument(node, index) for index, node in placeholders)


def _argument(node, index):
    shapes = (ShapeAttr(node.attr("shape").shape),)
    return Node(
        node.name, "_Arg", attrs={"T": node.attr("dtype"), "index": index, "_output_shapes": shapes}
    )


def padded(text):
    return pad_dynamic(dynamic_conditional(specialized(text)).graph)


def result_types(text):
    """Each output's type as an edge shows it."""
    graph = specialized(text)
    scope = pad_cluster(graph)
    assert not scope.failures
    return [str(scope.buffer(ref).type) for ref in graph.outputs]


@dataclasses.dataclass
class CompiledOnce:
    """One compilation, which takes every call."""

    text: str

    def __post_init__(self):
        from jitscope.runtime.compiler import Compiler

        self.graph = padded(self.text).graph
        self.executable = Compiler().compile(self.graph, "cluster")

    def __call__(self, **feeds):
        arguments = [np.asarray(feeds[a.name], a.attr("T").numpy) for a in self.graph.arguments]
        return [np.asarray(value) for value in self.executable(arguments)]
