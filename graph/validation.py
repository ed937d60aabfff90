"""Finds what is wrong with a graph's structure. Frames are checked by the frame analysis."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from .errors import JitscopeError
from .facts import CALL_OPS, PLACEHOLDER_OPS, V1_CONTROL_FLOW_OPS, VARIABLE_OPS, xla_ops
from .graph import Graph
from .node import Node
from .paths import illegal_cycle
from .ports import arg_length, input_ports, output_ports
from .wording import did_you_mean


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that TensorFlow would refuse. The graph can still be drawn."""

    kind: str
    """`unknown-op`, `missing-input`, `missing-attribute`, `missing-function`, `input-count`,
    `type`, `cycle` or `frame`."""
    message: str
    nodes: tuple[str, ...]
    function: str | None = None
    """The function whose body holds the nodes; None at the top level."""

    def as_error(self) -> JitscopeError:
        where = f"In function '{self.function}': " if self.function else ""
        return JitscopeError(where + self.message, () if self.function else self.nodes)


def find_problems(graph: Graph) -> list[Problem]:
    """The problems of the top level, then of each function."""
    problems = body_problems(graph)
    for name in graph.functions:
        problems += body_problems(graph.body(name), name)
    return problems


def body_problems(graph: Graph, function: str | None = None) -> list[Problem]:
    """The problems of one body, without those of the functions that it calls."""
    problems = [
        Problem(kind, f"Node '{node.name}' ({node.op}) {fault}", (node.name,), function)
        for node in graph
        for kind, fault in node_faults(graph, node)
    ]
    for name in graph.ends:
        if name not in graph:
            message = f"The result '{name}' is not in the graph. Return a node that is."
            problems.append(Problem("missing-input", message, (), function))
    if cycle := illegal_cycle(graph):
        route = " → ".join(cycle[:8]) + (" → …" if len(cycle) > 8 else f" → {cycle[0]}")
        message = f"{route} is a cycle. A loop must close through NextIteration and Merge."
        problems.append(Problem("cycle", message, tuple(cycle), function))
    return problems


def node_faults(graph: Graph, node: Node) -> Iterator[tuple[str, str]]:
    """Each fault's kind, and the end of a sentence that starts with the node."""
    for source in dict.fromkeys(node.sources):
        if source not in graph:
            yield "missing-input", f"reads '{source}', which is not in the graph. Add that node."
    for name in node.function_names:
        if name and name not in graph.functions:
            yield "missing-function", f"calls '{name}', which is not in the library. Export it too."
    if node.facts is None and node.op not in graph.functions:
        fault = "is not an op of TensorFlow 2.22. It can be drawn, but not run."
        yield "unknown-op", f"{fault} {op_meant(node.op)}".rstrip()
        return
    if facts := node.facts:
        absent = [
            name
            for name, kind in facts.attrs.items()
            if name not in node.attrs
            and name not in facts.defaults
            and (kind != "tensor" or node.op == "Const")
        ]
        if absent:
            yield "missing-attribute", f"needs a value for {', '.join(map(repr, absent))}."
            return
        wanted = sum(arg_length(node, arg) for arg in facts.inputs)
    else:
        wanted = len(graph.body(node.op).arguments)
    if wanted != len(node.inputs):
        yield "input-count", f"takes {wanted} inputs, but has {len(node.inputs)}."
        return
    yield from _edge_faults(graph, node)


@functools.lru_cache(256)
def op_meant(op: str) -> str:
    """Suggests the nearest of the ops that graphs are usually written with, if one is near."""
    usual = PLACEHOLDER_OPS | VARIABLE_OPS | V1_CONTROL_FLOW_OPS | CALL_OPS
    return did_you_mean(op, [*xla_ops(), *sorted(usual)])


def _edge_faults(graph: Graph, node: Node) -> Iterator[tuple[str, str]]:
    for ref, port in zip(node.inputs, input_ports(node, graph.functions), strict=True):
        source = graph.nodes.get(ref.node)
        if source is None or (source.facts is None and source.op not in graph.functions):
            continue
        outputs = output_ports(source, graph.functions)
        if ref.port >= len(outputs):
            yield "missing-input", f"reads '{ref}', but that node has {len(outputs)} outputs."
        elif port.dtype and outputs[ref.port].dtype not in (None, port.dtype):
            found = f"'{ref}' is {outputs[ref.port].dtype}"
            yield "type", f"needs {port.dtype} for '{port.label}', but {found}. Add a Cast."
