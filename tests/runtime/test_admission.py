import pytest

from jitscope.graph import JitscopeError, UnsupportedError
from jitscope.runtime import predict, run, run_uncompiled
from support.running import counting_loop, evaluate_graph, marked, plan_of, program_of


@pytest.mark.parametrize(
    ("node", "fault"),
    [
        ("ReadFile(path)", "reaches files"),
        ('PyFunc(path, token="f", Tout=[string])', "runs code"),
        ("RestoreV2(path, path, path, dtypes=[f32])", "reaches files"),
        ("DecodeJpeg(path)", "is an op that jitscope cannot run"),
        ("MyKernel(path)", "is not an op of TensorFlow"),
    ],
)
@pytest.mark.parametrize("start", [run, predict])
def test_an_op_that_cannot_run_is_refused_by_name(start, node, fault):
    program = program_of(f'path = Const("a.txt")\ny = {node}\nreturn y', {})
    with pytest.raises(UnsupportedError, match=f"Node 'y' .* {fault}") as caught:
        start(program, plan_of())
    assert caught.value.nodes == ("y",)


def test_a_trace_that_captured_a_variable_asks_for_a_saved_model():
    program = program_of(
        "w = _Arg(T=resource, index=0)\ny = ReadVariableOp(w, dtype=f32)\nreturn y", {}
    )
    with pytest.raises(UnsupportedError, match=r"'w' is a variable .* export a SavedModel"):
        run(program, plan_of())


def test_an_op_in_a_branch_that_is_never_taken_is_refused_too():
    text = """
        no = Const(false)
        path = Const("a.txt")
        y = If(no, path, then_branch=@load, else_branch=@same, Tout=[string])
        return y
        function same(a: string) -> (r: string) {
            return a
        }
        function load(a: string) -> (r: string) {
            r = ReadFile(a)
            return r
        }
    """
    with pytest.raises(UnsupportedError, match=r"'r' \(ReadFile\) in function 'load'"):
        evaluate_graph(text)


def test_faults_in_what_the_fetches_do_not_need_do_no_harm():
    text = "x = Placeholder(dtype=f32)\nbad = MyKernel(x, absent)\ny = Const(1)\nreturn y"
    assert evaluate_graph(text) == [1]


def test_a_feed_missing_from_a_late_step_is_refused_before_the_first_runs():
    program, steps = program_of(counting_loop(), {"n": 1}, {}), []
    with pytest.raises(JitscopeError, match="Step 1 does not feed 'n'"):
        run(program, plan_of(), on_step=lambda *step: steps.append(step))
    assert not steps


@pytest.mark.parametrize(
    ("exits", "named"),
    [
        ("y = Neg(absent, T=i32)\nreturn y", "'absent'"),
        ("y = AddV2(add, n)\nreturn y", "frame"),
        ("return add", "'add"),
    ],
)
def test_a_broken_graph_is_refused(exits, named):
    with pytest.raises(JitscopeError, match=named):
        evaluate_graph(counting_loop(exits=exits), n=1)


def test_a_cluster_on_a_cycle_is_refused_unless_clusters_are_ignored():
    text = "x = Const(1.0)\na = Neg(x) !\nb = Neg(a)\nc = Neg(b) !\nreturn c"
    program = program_of(marked(text), {})
    with pytest.raises(JitscopeError, match="waits for its own result"):
        predict(program, plan_of())
    assert run_uncompiled(program).outputs["0/c:0"] == -1
