import pytest

from jitscope.graph.text import parse
from jitscope.passes import Decision, Kind, PassResult, Stage
from jitscope.view.diff.comparison import diff_graphs, text_diff
from jitscope.view.diff.differences import differences
from jitscope.view.diff.history import node_history
from support.corpus import Case

CHAIN = """
    x = Placeholder(dtype=f32)
    k = Const(2.0)
    a = Mul(x, k)
    y = Neg(a)
"""


def diff(before, after):
    return diff_graphs(parse(before), parse(after))


def test_a_graph_does_not_differ_from_itself_in_another_order():
    assert not diff(CHAIN, "\n".join(reversed(CHAIN.splitlines())))


def test_a_change_names_the_operand_and_the_attribute():
    after = CHAIN.replace("Const(2.0)", "Const(3.0)").replace("Neg(a)", "Neg(x, ^a)")
    assert diff(CHAIN, after).as_json()["changes"] == {
        "k": ["value: f32{2.0} → f32{3.0}"],
        "y": ["x: a → x", "control input: (none) → a"],
    }


def test_a_spelled_out_default_and_the_order_of_controls_are_no_change():
    start = "x = Placeholder(dtype=f32)\na = NoOp()\nb = NoOp()\n"
    assert not diff(
        start + "y = MatMul(x, x, ^a, ^b)", start + "y = MatMul(x, x, ^b, ^a, transpose_a=false)"
    )


def test_a_renamed_node_is_paired_and_its_reader_is_unchanged():
    result = diff(CHAIN, CHAIN.replace("a =", "b =").replace("(a)", "(b)"))
    assert (result.renamed, result.added, result.removed, result.changed) == (
        {"a": "b"},
        (),
        (),
        (),
    )


def test_a_node_that_was_renamed_and_changed_is_both():
    after = CHAIN.replace("k = Const(2.0)", "j = Const(5.0)").replace("x, k", "x, j")
    (change,) = diff(CHAIN, after).changed
    assert (change.before_name, change.name, change.attrs[0].name) == ("k", "j", "value")


def test_a_node_put_in_front_of_one_with_the_same_op_is_the_added_one():
    start = "x = Placeholder(dtype=f32)\n"
    result = diff(start + "a = Neg(x)\ny = Abs(a)", start + "b = Neg(x)\nc = Neg(b)\ny = Abs(c)")
    assert (result.renamed, result.added) == ({"a": "b"}, ("c",))


def test_equal_constants_in_unrelated_places_are_not_paired():
    after = "x = Placeholder(dtype=f32)\nj = Const(2.0)\nb = AddV2(j, j)\ny = Neg(x)"
    result = diff(CHAIN, after)
    assert (result.renamed, result.added, result.removed) == ({}, ("j", "b"), ("k", "a"))


@pytest.mark.parametrize("case", ["frames_dynamic_rnn", "model_transformer_encoder"])
def test_a_graph_imported_under_a_prefix_is_paired_node_for_node(case):
    graph = Case(case).graph
    names = {name: f"import/{name}" for name in graph.nodes}
    result = diff_graphs(graph, graph.renamed(names))
    assert (result.added, result.removed, result.changed) == ((), (), ())
    assert result.renamed == names


def test_a_change_inside_a_function_is_reported_under_it():
    text = "function f(a: f32) -> (r: f32) {\n r = Neg(a)\n return r\n}"
    result = diff(text, text.replace("Neg", "Abs"))
    assert result.functions["f"].changed[0].describe() == ["op: Neg → Abs"]


def test_the_text_diff_pairs_lines_by_node():
    after = CHAIN.replace("Neg", "Abs") + "z = Neg(y)"
    assert text_diff(parse(CHAIN), parse(after), context=1).splitlines() == [
        "  a = Mul(x, k)",
        "- y = Neg(a)",
        "+ y = Abs(a)",
        "+ z = Neg(y)",
    ]


def test_a_history_names_the_passes_that_made_changed_and_removed_a_node():
    texts = [CHAIN, CHAIN + "z = Neg(y)", CHAIN + "z = Neg(y)", CHAIN + "z = Neg(a)", CHAIN]
    graphs = [parse(text) for text in texts]
    why = (Decision("y", "needs a sign", applied=True, added=("z",)),)
    stages = [
        Stage(name, Kind.GRAPH, "", graphs[i], PassResult(graphs[i + 1], () if i else why))
        for i, name in enumerate(["make", "idle", "edit", "drop"])
    ]
    assert [(e.pass_name, e.what, e.details) for e in node_history(stages, "z")] == [
        ("make", "added", ("y: needs a sign",)),
        ("edit", "changed", ("x: y → a",)),
        ("drop", "removed", ()),
    ]


CALLS = """
    x = Placeholder(dtype=f32, shape=[2])
    y = PartitionedCall(x, f=@outer)
    z = Neg(y)
    return z
    function outer(a: f32) -> (out: f32) {
      b = PartitionedCall(a, f=@inner)
      return b
    }
    function inner(a: f32) -> (out: f32) {
      b = Exp(a)
      return b
    }
"""


def listed(text):
    found = differences(parse(CALLS), parse(text))
    return [(d.function, d.subject, d.reason, d.applied) for d in found]


def test_a_difference_in_a_function_marks_the_call_that_leads_to_it():
    assert listed(CALLS.replace("Exp", "Tanh")) == [
        (None, "y", "calls inner, which differs", True),
        ("inner", "b", "op: Exp → Tanh", True),
    ]


def test_a_new_name_cluster_or_result_is_listed_though_it_marks_nothing():
    assert listed(CALLS) == []
    assert listed(CALLS.replace("z", "w")) == [(None, "w", "was named z", False)]
    assert listed(CALLS.replace("return z", "return y")) == [(None, "return", "z → y", False)]
    (clustered,) = listed(CALLS.replace("Neg(y)", 'Neg(y, _XlaCluster="c")'))
    assert (clustered[1], clustered[3]) == ("z", False)
