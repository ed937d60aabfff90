import gc
import weakref

from jitscope.analysis.frames import infer_frames, stranded_fetches
from jitscope.analysis.report import analyze
from jitscope.graph.text import parse
from jitscope.passes.tensorflow.show_frames import show_frames
from support.loops import v1_loop

X = "x = Placeholder(dtype=f32)\n"
FIRST = X + v1_loop("a", "x", "a/square = Square(a/x)\n a/spare = Neg(a/x)", "a/square")
NESTED = X + v1_loop("a", "x", v1_loop("b", "a/x", "b/y = Neg(b/x)", "b/y"), "b/exit")


def test_frames_are_listed_from_outermost_to_innermost():
    view = infer_frames(parse(NESTED + "y = Neg(a/exit)"))
    assert view.num_frames == 2
    assert view.frames("b/y") == ("a", "b")
    assert view.frames("a/next") == ("a",)
    assert not view.is_in_frame("x")
    assert not view.is_in_frame("y")
    assert view.problems == ()


def test_enter_and_exit_are_inside_their_loop_but_an_exits_output_is_not():
    view = infer_frames(parse(NESTED))
    assert view.frames("b/enter") == view.frames("b/exit") == ("a", "b")
    assert view.output_frames("b/exit") == ("a",)


def test_a_value_used_after_its_loop_is_traced_to_where_it_was_made():
    view = infer_frames(parse(FIRST + "copy = Abs(a/spare)\n y = AddV2(copy, a/exit)"))
    (crossing,) = view.crossings
    assert crossing.path == ("a/spare", "copy", "y")
    assert (crossing.source_frames, crossing.consumer_frames) == (("a",), ())
    assert view.problems[0].message == (
        "Node 'y', in no frame, reads 'copy', in frame 'a'. The value comes from 'a/spare', in "
        "frame 'a'. Return 'a/spare' from the loop 'a' as a loop variable, so that it leaves "
        "through an Exit, and use that result."
    )


def test_a_value_used_in_a_sibling_loop_names_both_nodes_and_both_frames():
    second = v1_loop("b", "x", "sum = AddV2(a/square, b/x)", "sum")
    (problem,) = infer_frames(parse(FIRST + second)).problems
    assert problem.nodes == ("sum", "a/square")
    assert problem.message.startswith("Node 'sum', in frame 'b', reads 'a/square', in frame 'a'.")


def test_a_value_captured_by_a_sibling_loop_is_traced_through_its_enter():
    body = 'b/held = Enter(a/square, frame_name="b", is_constant=true)\n b/sum = AddV2(b/held, b/x)'
    (crossing,) = infer_frames(parse(FIRST + v1_loop("b", "x", body, "b/sum"))).crossings
    assert crossing.path == ("a/square", "b/held", "b/sum")
    assert crossing.advice.endswith("pass that result to the loop 'b'.")


def test_a_value_from_outside_with_no_enter_is_told_to_get_one():
    view = infer_frames(parse(X + v1_loop("a", "x", "sum = AddV2(x, a/x)", "sum")))
    (crossing,) = view.crossings
    assert view.frames("sum") == ("a",)
    assert crossing.advice == "Bring 'x' into the loop 'a' with an Enter."


def test_a_back_edge_from_another_frame_is_a_crossing():
    view = infer_frames(parse(FIRST + v1_loop("b", "x", "", "a/square")))
    assert [(c.source, c.consumer) for c in view.crossings] == [("b/next", "b/merge")]


def test_a_fetch_inside_a_loop_is_reported():
    graph = parse(FIRST + "return a/square, a/exit")
    assert [problem.nodes for problem in stranded_fetches(graph)] == [("a/square",)]


def test_a_broken_graph_is_analysed_and_its_faults_are_listed():
    broken = "p = Neg(q, T=f32)\n q = Neg(p, T=f32)\n lost = Neg(absent, T=f32)\n out = Exit(x)"
    analysis = analyze(parse(FIRST + broken))
    assert {problem.kind for problem in analysis.problems} == {"cycle", "missing-input", "frame"}
    assert analysis.frames["a/square"] == ("a",)


def test_the_step_lists_each_frame_with_its_own_nodes():
    result = show_frames(parse(NESTED))
    assert result.reason_for("b") == "is a loop inside 'a' with 10 nodes of its own"


def test_cached_analyses_do_not_keep_their_graph_alive():
    graph = parse(NESTED)
    assert analyze(graph) is analyze(graph)
    watcher = weakref.ref(graph)
    del graph
    gc.collect()
    assert watcher() is None
