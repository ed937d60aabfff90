"""Short ways to run a graph in a test."""

import numpy as np

from jitscope.graph import Program, Workload
from jitscope.graph.ports import dtype_of
from jitscope.graph.text import parse
from jitscope.ops import Trait, has_trait
from jitscope.passes.plan import PassChoice, make_plan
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


def counting_loop(body="", exits="", inputs=""):
    """A v1 loop whose counter `i` goes from 0 up to the fed `n`. Its last value is `count`."""
    return f"""
        n = Placeholder(dtype=i32, shape=[])
        {inputs}
        zero = Const(0)
        enter = Enter(zero, frame_name="loop")
        limit = Enter(n, frame_name="loop", is_constant=true)
        merge = Merge(enter, next, T=i32)
        less = Less(merge, limit)
        cond = LoopCond(less)
        switch = Switch(merge, cond)
        i = Identity(switch:1)
        one = Const(1, ^i)
        add = AddV2(i, one)
        {body}
        next = NextIteration(add{", ^work" if "work =" in body else ""})
        count = Exit(switch)
        {exits or "return count"}
    """


def marked(text):
    """Puts the nodes whose lines end in `!` in one cluster."""
    return text.replace(") !", ', _XlaCluster="cluster_0")')


def plan_of(*passes):
    return make_plan(PassChoice(passes=passes))


def causes_of(result):
    return [compilation.cause for step in result.steps for compilation in step.compiled]


def products(result):
    """How many matrix products and convolutions were compiled."""
    return sum(count for op, count in result.compiled_ops.items() if has_trait(op, Trait.CONTRACTS))
