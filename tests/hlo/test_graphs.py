import pytest

from jitscope.analysis.hlo.census import Census
from jitscope.analysis.hlo.pairing import pair_instructions
from jitscope.graph import JitscopeError
from jitscope.graph.text import parse
from jitscope.view import Subject, ViewState, render_svg
from jitscope.view.diff.comparison import diff_graphs, text_diff
from jitscope.view.picture import arrangement
from jitscope.view.search import search
from support.hlo import DUMPS, graph_of, stage_named, stages_of

PLAIN = """
    x = f32[8] parameter(0)
    e = f32[8] exponential(x)
    n = f32[8] negate(e)
    t = f32[8] tanh(e)
    ROOT r = (f32[8], f32[8]) tuple(n, t)
"""
FUSED = (
    """
    x = f32[8] parameter(0)
    f = f32[8] fusion(x), kind=kLoop, calls=one
    g = f32[8] fusion(x), kind=kLoop, calls=two
    ROOT r = (f32[8], f32[8]) tuple(f, g)
    """,
    """
    one { p = f32[8] parameter(0) e.1 = f32[8] exponential(p) ROOT t = f32[8] negate(e.1) }
    two { q = f32[8] parameter(0) e.2 = f32[8] exponential(q) ROOT t.1 = f32[8] tanh(e.2) }
    """,
)


def sources(graph):
    return {node.name: " ".join(node.sources) for node in graph}


def boxes_around(graph, name):
    return [g.title for g in arrangement(Subject.of(graph), ViewState()).groups_around(name)]


def test_edges_pass_through_a_fusion_which_is_its_box():
    graph = graph_of(*FUSED)
    assert sources(graph) == {
        "x": "",
        "e.1": "x",
        "t": "e.1",
        "f": "t",
        "e.2": "x",
        "t.1": "e.2",
        "g": "t.1",
        "r": "t t.1",
    }
    assert boxes_around(graph, "e.1") == boxes_around(graph, "f") == ["f"]


def test_loops_and_branches_open_in_place_and_a_reducer_is_a_function():
    graph = stages_of(DUMPS / "jax_conv_loop")[-1].after
    assert boxes_around(graph, "tanh.0") == ["while.9", "body", "wrapped_tanh"]
    assert boxes_around(graph, "neg.0") == ["cond.1.clone", "branch 0", "wrapped_negate"]
    assert graph["arg_tuple.1"].sources == ["tuple.5"]
    assert graph["reduce_sum.0"].function_names == list(graph.functions) == ["%region_2.3"]


def test_a_computation_with_two_callers_is_drawn_at_each():
    graph = graph_of(
        "x = f32[] parameter(0)\na = f32[] call(x), to_apply=f\nb = f32[] call(a), to_apply=f",
        "f { x = f32[] parameter(0) ROOT n = f32[] negate(x) }",
    )
    assert sources(graph) == {"x": "", "n@a": "x", "a": "n@a", "n@b": "n@a", "b": "n@b"}


def test_pairing_sees_through_new_names_duplicates_and_a_name_that_is_used_again():
    pairing = pair_instructions(graph_of(PLAIN), graph_of(*FUSED))
    assert pairing.renamed == {"e": "e.1", "n": "t", "t": "t.1"}
    assert (pairing.copied, pairing.replaced, pairing.shadowed) == ({"e.2": "e"}, {}, {})


def test_of_equal_constants_each_is_paired_through_its_reader():
    lines = """
        x = f32[] parameter(0)
        {0} = f32[] constant(0)
        {1} = f32[] constant(0)
        {2} = f32[] add(x, {0})
        ROOT {3} = f32[] maximum({2}, {1})
    """
    pairing = pair_instructions(graph_of(lines.format(*"abcd")), graph_of(lines.format(*"qprs")))
    assert pairing.renamed == dict(zip("abcd", "qprs", strict=True))


def test_a_pass_that_fuses_five_instructions_moves_those_five_into_a_box():
    stage = stage_named(stages_of("demo:fusion"), "fusion")
    (box,), (decision,) = stage.added, stage.decisions
    assert stage.removed == () and decision.subject == box
    assert sorted(stage.after[name].op for name in decision.read) == sorted(
        ["broadcast", "add", "tanh", "multiply", "multiply"]
    )
    for name in decision.read:
        assert (boxes_around(stage.before, name), boxes_around(stage.after, name)) == ([], [box])
    assert render_svg(stage, ViewState(mode="split")).count(f'data-caller="{box}"') == 1


def test_search_focus_and_diff_work_on_hlo():
    plain, fused = graph_of(PLAIN), graph_of(*FUSED)
    for query, names in {
        "op:fusion": "f g",
        "kind=kloop": "f g",
        "%e.2": "e.2",
        "shape=(": "r",
    }.items():
        assert [hit.name for hit in search(fused, query)] == names.split()
    state = ViewState(focus="ancestors", focus_on=("t",))
    assert list(arrangement(Subject.of(fused), state).root.members) == ["x", "e.1", "t"]
    diff = diff_graphs(plain, fused)
    assert (diff.added, diff.removed) == (("f", "e.2", "g"), ())
    assert not diff_graphs(fused, graph_of(*FUSED))
    other = graph_of(PLAIN.replace("f32[8] tanh", "f64[8] tanh"))
    assert "+ %t = f64[8] tanh(%e)" in text_diff(plain, other)
    with pytest.raises(JitscopeError, match="HLO cannot be compared with a TensorFlow graph"):
        diff_graphs(plain, parse("x = NoOp()"))


def test_a_picture_shows_layouts_and_bounds_and_keeps_text_as_text():
    svg = render_svg(
        graph_of(
            """p = f32[<=8,2]{0,1} parameter(0)
            c = f32[] custom-call(p), custom_call_target="<script>x</script>"
            """
        )
    )
    assert "f32[&lt;=8,2]{0,1}" in svg and "&lt;script&gt;" in svg and "<script" not in svg


def test_a_large_module_is_grouped_by_transformation_and_then_by_scope():
    scopes = [
        f"jit(f)/{wrap.format(n)}/dense"
        for wrap in ("jvp(l{})", "transpose(jvp(l{}))")
        for n in (0, 1)
    ]
    lines = [
        f'n{i + 1} = f32[] negate(n{i}), metadata={{op_name="{scopes[i // 50]}/neg"}}'
        for i in range(200)
    ]
    graph = graph_of("\n".join(["n0 = f32[] parameter(0)", *lines]))
    assert boxes_around(graph, "n0") == ["jvp", "l0/dense"]
    assert boxes_around(graph, "n200") == ["transpose(jvp)", "l1/dense"]


def test_bytes_count_what_crosses_a_fusions_border():
    assert Census.of(graph_of(PLAIN).module).bytes == 3 * 2 * 32
    assert Census.of(graph_of(*FUSED).module).bytes == 2 * 2 * 32
