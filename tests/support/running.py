"""Short ways to run a graph in a test."""

import numpy as np

from jitscope.graph import Program, Workload
from jitscope.graph.ports import dtype_of
from jitscope.graph.text import parse
from jitscope.runtime import run_uncompiled


def program_of(graph, *steps, variables=None):
    """A program from a graph or its text. Each step's feeds get their placeholders' types."""
    graph = parse(graph) if isinstance(graph, str) else graph

    def typed(name, value):
        return np.asarray(value, dtype_of(graph, graph[name].output()).numpy)

    feeds = tuple({name: typed(name, value) for name, value in step.items()} for step in steps)
    return Program(graph, tuple(map(str, graph.outputs)), Workload(feeds), variables or {})


def evaluate_graph(graph, /, **feeds):
    """The outputs of one uncompiled step."""
    program = program_of(graph, feeds)
    outputs = run_uncompiled(program).outputs
    return [outputs[f"0/{name}"] for name in program.output_names]
