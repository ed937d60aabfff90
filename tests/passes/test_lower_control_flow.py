import numpy as np
import pytest

from jitscope.analysis.report import all_problems
from jitscope.graph.text import parse, to_text
from jitscope.passes.tensorflow.lower_control_flow import lower_control_flow
from support.corpus import cases
from support.running import evaluate_graph

LOWER = "_lower_using_switch_merge=true"
INPUTS = """
    x = Placeholder(dtype=f32)
    p = Placeholder(dtype=bool)
    k = Placeholder(dtype=i32)
"""
LIBRARY = """
    function same(a: f32) -> (r: f32) {
        return a
    }
    function two(a: f32) -> (r: f32) {
        r = Const(2.0)
        return r
    }
    function small(a: f32) -> (r: bool) {
        limit = Const(9.0)
        r = Less(a, limit)
        return r
    }
    function doubled(a: f32) -> (r: f32) {
        r = AddV2(a, a)
        return r
    }
"""


def lowered(text):
    return lower_control_flow(parse(INPUTS + text + LIBRARY))


def test_a_while_becomes_a_v1_loop_with_tensorflows_names():
    result = lowered(f"w = While(x, cond=@small, body=@doubled, {LOWER})\n y = Neg(w)\n return y")
    cond, body = "Func/w/cond/_0", "Func/w/body/_1"
    after = f"""
        x = Placeholder(dtype=f32)
        y = Neg(w/exit/_7)
        w/enter/_2 = Enter(x, frame_name="w", is_constant=false, parallel_iterations=10)
        w/merge/_3 = Merge(w/enter/_2, w/next_iteration/_9)
        w/LoopCond/_4 = LoopCond({cond}/output/_12)
        w/x_switch/_5 = Switch(w/merge/_3, w/LoopCond/_4)
        w/loop_body_control/_6 = Identity(w/x_switch/_5:1)
        w/exit/_7 = Exit(w/x_switch/_5)
        w/next_iteration/_9 = NextIteration({body}/output/_16, ^{body}/output_control_node/_17)
        {cond}/input_control_node/_10 = NoOp(^w/merge/_3)
        {cond}/input/_11 = Identity(w/merge/_3, ^{cond}/input_control_node/_10)
        w/cond/_0/limit = Const(9.0, ^{cond}/input_control_node/_10)
        w/cond/_0/r = Less({cond}/input/_11, w/cond/_0/limit)
        {cond}/output/_12 = Identity(w/cond/_0/r)
        {body}/input_control_node/_14 = NoOp(^w/loop_body_control/_6)
        {body}/input/_15 = Identity(w/x_switch/_5:1, ^{body}/input_control_node/_14)
        w/body/_1/r = AddV2({body}/input/_15, {body}/input/_15)
        {body}/output/_16 = Identity(w/body/_1/r)
        {body}/output_control_node/_17 = NoOp(^{body}/input_control_node/_14)
        return y
    """
    assert to_text(result.graph) == to_text(parse(after))
    (decision,) = result.decisions
    assert (decision.removed, len(decision.added)) == (("w",), 17)


def test_an_if_becomes_switches_and_a_merge():
    text = f"c = If(p, x, then_branch=@same, else_branch=@two, {LOWER})\n y = Neg(c)\n return y"
    then, otherwise = "Func/c/then/_0", "Func/c/else/_1"
    after = f"""
        x = Placeholder(dtype=f32)
        p = Placeholder(dtype=bool)
        y = Neg(c/output/_6)
        c/switch_pred/_2 = Switch(p, p)
        c/pivot_f/_3 = Identity(c/switch_pred/_2)
        c/pivot_t/_4 = Identity(c/switch_pred/_2:1)
        c/x/_5 = Switch(x, p)
        c/output/_6 = Merge({then}/output/_10, {otherwise}/output/_14)
        {then}/input_control_node/_8 = NoOp(^c/pivot_t/_4)
        {then}/input/_9 = Identity(c/x/_5:1, ^{then}/input_control_node/_8)
        {then}/output/_10 = Identity({then}/input/_9)
        {otherwise}/input_control_node/_12 = NoOp(^c/pivot_f/_3)
        c/else/_1/r = Const(2.0, ^{otherwise}/input_control_node/_12)
        {otherwise}/output/_14 = Identity(c/else/_1/r)
        return y
    """
    assert to_text(lowered(text).graph) == to_text(parse(after))


@pytest.mark.parametrize(("index", "expected"), [(0, 5), (1, 10), (2, 2), (7, 2), (-1, 2)])
def test_a_fetched_case_keeps_its_name_and_its_answers(index, expected):
    graph = lowered(f"c = Case(k, x, branches=[@same, @doubled, @two], {LOWER})\n return c").graph
    assert graph["c"].op == "IdentityN"
    assert evaluate_graph(graph, k=np.int32(index), x=np.float32(5)) == [expected]


def test_a_variable_enters_a_loop_once_and_its_writes_still_happen():
    text = f"""
        v = VarHandleOp(dtype=f32, shape=[])
        start = AssignVariableOp(v, x)
        w = While(x, v, ^start, cond=@check, body=@add, {LOWER})
        y = ReadVariableOp(w:1, ^w, dtype=f32)
        return y
        function check(a: f32, h: resource) -> (r: bool) {{
            r = PartitionedCall(a, f=@small)
            return r
        }}
        function add(a: f32, h: resource) -> (r: f32, g: resource) {{
            write = AssignAddVariableOp(h, a)
            r = AddV2(a, a)
            return r, h, ^write
        }}
    """
    graph = lowered(text).graph
    assert [node.get("is_constant") for node in graph.nodes_with_op("Enter")] == [False, True]
    assert evaluate_graph(graph, x=np.float32(2)) == [2 + 2 + 4 + 8]


@pytest.mark.parametrize(
    ("node", "why"),
    [
        ("While(x, cond=@small, body=@doubled)", "it is not marked _lower_using_switch_merge"),
        ("PartitionedCall(x, f=@same)", "only Grappler inlines calls"),
        (f'While(x, cond=@small, body=@same, _xla_compile_id="1", {LOWER})', "_xla_compile_id"),
        (f"While(x, cond=@small, body=@absent, {LOWER})", "'absent' is missing or broken"),
        (f"While(x, cond=@same, body=@same, {LOWER})", "do not fit its functions"),
        (f"If(k, x, then_branch=@same, else_branch=@two, {LOWER})", "do not fit its functions"),
    ],
)
def test_a_node_that_stays_says_why(node, why):
    result = lowered(f"y = {node}")
    assert len(result.graph) == 4
    assert why in result.reason_for("y")


def test_a_branch_that_runs_itself_is_lowered_once():
    text = f"""
        y = If(p, x, then_branch=@again, else_branch=@same, {LOWER})
        function again(a: f32) -> (r: f32) {{
            stop = Const(false)
            r = If(stop, a, then_branch=@again, else_branch=@same, {LOWER})
            return r
        }}
    """
    assert lowered(text).reason_for("y/then/_0/r").endswith("the function 'again' runs itself")


def test_in_a_function_the_results_are_read_directly():
    text = f"""
        function outer(a: f32, unused: i32) -> (r: f32) {{
            w = While(a, cond=@small, body=@doubled, {LOWER})
            return w
        }}
    """
    body = lower_control_flow(parse(text + LIBRARY).body("outer")).graph
    assert body[body.outputs[0].node].op == "Exit"
    assert [node.name for node in body.arguments] == ["a", "unused"]


@pytest.mark.parametrize("case", cases("const_while_variant", "frames_v2_*"), ids=str)
def test_a_lowered_model_is_sound_and_gives_the_same_outputs(case):
    program = case.program
    graph = lower_control_flow(program.graph).graph
    assert graph.nodes_with_op("Enter")
    assert all_problems(graph) == ()
    feeds = program.workload.steps[0]
    np.testing.assert_equal(evaluate_graph(graph, **feeds), evaluate_graph(program.graph, **feeds))
