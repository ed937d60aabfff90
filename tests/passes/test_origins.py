"""A node's source line, and the nodes that it came from, through passes and export."""

import pytest

import jitscope
from jitscope.diagnosis import plan_passes
from jitscope.graph.node import Origin, SourceLine
from jitscope.passes import PassChoice, run_graph_passes
from support.corpus import cases

CASES = cases("frames_v2_nested_calls", "slice_in_loop", "slice_window_minus_one")


def located(case):
    """The program, as if each node had been made by a line of its own."""
    graph, lines = case.program.graph, iter(range(1, 10**6))

    def with_lines(body):
        origins = (Origin(SourceLine("model.py", line)) for line in lines)
        return body.edited([n.replace(origin=o) for n, o in zip(body, origins, strict=False)])

    functions = [f.replace(body=with_lines(f.body)) for f in graph.functions.values()]
    return case.program.replace(graph=with_lines(graph).with_functions(functions))


def all_nodes(graph):
    return [node for body in (graph, *map(graph.body, graph.functions)) for node in body]


@pytest.mark.parametrize("pipeline", ["tensorflow", "fix"])
@pytest.mark.parametrize("case", CASES, ids=str)
def test_each_node_that_a_pass_makes_has_the_line_of_a_node_that_it_came_from(case, pipeline):
    program = located(case)
    given = {(node.name, node.origin.source) for node in all_nodes(program.graph)}
    *_, last = run_graph_passes(program.graph, plan_passes(program, PassChoice(pipeline)))
    assert set(last.after.nodes) - set(program.graph.nodes)
    assert [
        node.name
        for node in last.after
        if not any((name, node.origin.source) in given for name in node.origin.nodes or [node.name])
    ] == []


@pytest.mark.parametrize("name", ["fixed.pb", "fixed.pbtxt"])
def test_an_export_keeps_the_lines(name, tmp_path):
    program = located(CASES[-1])
    proof = jitscope.fix(program.graph, program.workload.steps, fetch=program.output_names)
    jitscope.save(proof.graph, tmp_path / name)
    (product,) = (n for n in all_nodes(jitscope.load(tmp_path / name).graph) if n.op == "MatMul")
    assert product.origin.source == program.graph.nodes_with_op("MatMul")[0].origin.source
