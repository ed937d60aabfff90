"""Every op case, lowered for a GPU and a TPU. That needs neither, and runs nothing."""

import pytest

from jitscope.graph import Node
from jitscope.graph.ports import output_ports
from jitscope.ops import Trait, ops_with
from jitscope.passes import PassChoice, make_plan
from support.compiling import compiled_bodies, lowering_faults, stages
from support.op_cases import FAMILIES, GRAPHS, cases_of

WIDE_BY_DESIGN = {
    "UniformQuantizedAdd",
    "UniformQuantizedConvolution",
    "UniformQuantizedDot",
    "UniformRequantize",
}
"""They go from qint32 to qint32 by way of a float, and float32 would lose bits."""
WIDE_INSIDE_JAX = {"Svd", "XlaSvd"} | {
    "Ndtri",
    "ParameterizedTruncatedNormal",
    "StatelessParameterizedTruncatedNormal",
}
"""Only once 64-bit types are on: JAX's SVD for a TPU then holds a table of float64 coefficients,
and its `ndtri`, in 0.12, a float64 constant."""
GRAPH_CASES = [c for c in cases_of(GRAPHS) if not c.graph.nodes_with_op("TensorArrayV3", "StackV2")]
"""Clusters with those two run on the host."""


def body_of(op_case):
    """The case as a cluster, whose run-time operands are its arguments."""
    node, graph = op_case.node, op_case.graph
    feeds = {node.inputs[slot].node: x for slot, x in op_case.run_time_operands.items()}
    fed = (Node(name, "Placeholder", attrs={"dtype": graph[name].attr("dtype")}) for name in feeds)
    outputs = tuple(node.output(port) for port in range(len(output_ports(node))))
    *_, last = stages(graph.edited(fed).replace(outputs=outputs), None, feeds)
    return last.after


@pytest.mark.parametrize("family", FAMILIES)
def test_an_op_brings_in_no_64_bit_type_and_no_lower_precision(family):
    faults = {}
    for case in cases_of(family):
        if case.can_compile and not case.fails and case.node.op not in WIDE_BY_DESIGN:
            body = body_of(case)
            found = lowering_faults(body)
            if case.node.op not in WIDE_INSIDE_JAX:
                found += lowering_faults(body, beside_int64=True)
            faults |= {str(case): found[0]} if found else {}
    assert faults == {}


@pytest.mark.parametrize("case", GRAPH_CASES, ids=str)
def test_nor_does_an_op_that_needs_others_around_it(case):
    (body,) = compiled_bodies(case.program, make_plan(PassChoice("jit-compile")))
    assert lowering_faults(body) + lowering_faults(body, beside_int64=True) == []


def test_the_ops_that_are_wide_by_design_are_found_out():
    assert ops_with(Trait.NEEDS_64_BITS) == WIDE_BY_DESIGN
    cases = {case.node.op: case for case in cases_of("quantization") if not case.fails}
    for op in WIDE_BY_DESIGN:
        assert "f64" in lowering_faults(body_of(cases[op]))[0]
