import pickle

import numpy as np
import pytest

from jitscope.graph import Builder, Constant, DType, Node, TensorRef
from jitscope.graph.paths import ancestors, descendants, shortest_path
from jitscope.graph.text import parse, to_text
from jitscope.graph.validation import find_problems

CHAIN = """
    y = Neg(b, ^a)
    b = Abs(a)
    a = Placeholder(dtype=f32)
    other = Const(1.0)
    return y, b
"""


def test_order_takes_the_earliest_node_whose_inputs_are_done():
    assert [node.name for node in parse(CHAIN).order] == ["a", "b", "y", "other"]


def test_paths():
    graph = parse(CHAIN)
    assert ancestors(graph, ["b"]) == {"a", "b"}
    assert descendants(graph, ["b"]) == {"b", "y"}
    assert shortest_path(graph, "b", "y") == ["b", "y"]
    assert shortest_path(graph, "other", "y") == []


def test_an_edit_reroutes_old_nodes_and_outputs_but_not_new_nodes():
    graph = parse(CHAIN)
    copy = Node("copy", "Identity", (TensorRef("b"),), attrs={"T": DType.FLOAT})
    edited = graph.edited([copy], remove=["other"], reroute={TensorRef("b"): copy.output()})
    assert to_text(edited).splitlines() == [
        "y = Neg(copy, ^a)",
        "b = Abs(a)",
        "a = Placeholder(dtype=f32)",
        "copy = Identity(b)",
        "return y, copy",
    ]
    assert edited["a"] is graph["a"]
    assert graph["y"].inputs == (TensorRef("b"),)


def test_an_attribute_left_out_has_the_ops_default():
    node = parse("m = MatMul(a, b)")["m"]
    assert node.attr("transpose_a") is False
    assert "transpose_a" not in node.attrs


def test_the_builder_types_literals_and_avoids_names_in_use():
    graph = parse(CHAIN)
    build = Builder(graph).within("", cluster="c", anchors=["a"])
    total = build.op("AddV2", TensorRef("b"), 3, name="y")
    literal = build.nodes[build.nodes[total.node].inputs[1].node]
    assert total.node == "y_1"
    assert (literal.attrs["dtype"], literal.controls, literal.cluster) == (DType.FLOAT, ("a",), "c")
    assert find_problems(graph.edited(build.nodes.values())) == []


def test_a_huge_constant_is_not_expanded_by_comparing_or_pickling():
    huge = Constant(DType.FLOAT, (10**6, 10**6), np.float32([1]))
    assert pickle.loads(pickle.dumps(huge)) == huge


@pytest.mark.parametrize(
    ("line", "kind", "words"),
    [
        ("y = Frobnicate(x)", "unknown-op", "not an op of TensorFlow"),
        ("y = Neg(gone, T=f32)", "missing-input", "reads 'gone'"),
        ("y = Neg(x:1, T=f32)", "missing-input", "that node has 1 outputs"),
        ("y = Cast(x)", "missing-attribute", "'DstT'"),
        ("y = AddV2(x)", "input-count", "takes 2 inputs, but has 1"),
        ("y = LogicalNot(x)", "type", "needs bool for 'x', but 'x:0' is float32"),
        ("y = PartitionedCall(x, f=@absent, Tout=[])", "missing-function", "calls 'absent'"),
        ("y = AddV2(x, y, T=f32)", "cycle", "y → y is a cycle"),
    ],
)
def test_problems(line, kind, words):
    (problem,) = find_problems(parse(f"x = Placeholder(dtype=f32)\n{line}"))
    assert (problem.kind, problem.nodes) == (kind, ("y",))
    assert words in problem.message


def test_consumers_come_in_file_order_with_their_ports_and_slots():
    graph = parse("""
        z = AddV2(s:1, s, ^x)
        x = Placeholder(dtype=f32)
        s = Unpack(x, num=2)
        a = Neg(s:1)
    """)
    assert graph.consumers("s") == [("s", 1, "z", 0), ("s", 0, "z", 1), ("s", 1, "a", 0)]
    assert graph.consumers("x") == [("x", -1, "z", -1), ("x", 0, "s", 0)]
    assert graph.consumers("a") == graph.consumers("absent") == []


def test_only_other_clusters_or_ends_leave_a_graph_with_its_original():
    graph = parse(CHAIN)
    clustered = graph.reclustered([graph["b"].with_cluster("c")]).replace(outputs=())
    assert clustered.original is graph.original
    assert [node.cluster for node in clustered.order] == [None, "c", None, None]
    for other in (clustered.edited(remove=["other"]), clustered.replace(producer=1)):
        assert other.original is other
    copy = pickle.loads(pickle.dumps(clustered))
    assert copy.original is copy and copy["b"].cluster == "c"
