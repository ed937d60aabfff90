import tracemalloc

import numpy as np
import pytest

from jitscope.graph import JitscopeError
from jitscope.runtime import RunOptions, run, run_uncompiled
from support.running import counting_loop, evaluate_graph, plan_of, program_of

BRANCHES = """
    p = Placeholder(dtype=bool)
    x = Placeholder(dtype=f32)
    switch = Switch(x, p)
    no = Neg(switch)
    yes = Square(switch:1)
    merge = Merge(no, yes)
"""


@pytest.mark.parametrize(("p", "expected"), [(False, [-3, 0]), (True, [9, 1])])
def test_a_merge_gives_the_live_branch_and_its_index(p, expected):
    assert evaluate_graph(BRANCHES + "return merge, merge:1", p=p, x=3) == expected


def test_a_dead_control_input_kills_a_node_but_not_a_merge_or_a_control_trigger():
    text = f"""{BRANCHES}
        killed = Const(1, ^yes)
        trigger = ControlTrigger(^yes)
        triggered = Const(2, ^trigger)
        y = Merge(killed, triggered, ^yes)
        return y
    """
    assert evaluate_graph(text, p=False, x=3) == [2]


def test_an_op_on_a_dead_branch_does_not_run():
    text = f"""{BRANCHES}
        check = CheckNumerics(switch:1, message="bad")
        y = Merge(no, check)
        return y
    """
    assert evaluate_graph(text, p=False, x=np.inf) == [-np.inf]


def test_fetching_a_dead_tensor_is_an_error():
    with pytest.raises(JitscopeError, match=r"'yes:0' has no value.*not taken"):
        evaluate_graph(BRANCHES + "return yes", p=False, x=3)


@pytest.mark.parametrize(("index", "taken"), [(0, 0), (1, 1), (2, 2), (7, 2), (-1, 2)])
def test_an_n_way_switch_takes_its_last_branch_when_out_of_range(index, taken):
    text = """
        i = Placeholder(dtype=i32)
        switch = _SwitchN(i, i, num_outs=3)
        merge = Merge(switch, switch:1, switch:2)
        return merge:1
    """
    assert evaluate_graph(text, i=index) == [taken]


@pytest.mark.parametrize("n", [0, 1, 5])
def test_a_loop_goes_round_as_often_as_its_condition_says(n):
    assert evaluate_graph(counting_loop(), n=n) == [n]


def test_a_loop_on_a_dead_branch_has_dead_exits():
    text = counting_loop(
        inputs="p = Placeholder(dtype=bool)\ngate = Switch(n, p)\npivot = Identity(gate:1)",
        exits="y = Merge(gate, count)\nreturn y:1",
    )
    text = text.replace("Const(0)", "Const(0, ^pivot)").replace("Enter(n,", "Enter(pivot,")
    assert [evaluate_graph(text, n=3, p=p)[0] for p in (False, True)] == [0, 1]


def test_a_loop_past_the_limit_is_stopped_and_named():
    options = RunOptions(max_iterations=20)
    assert (
        run(program_of(counting_loop(), {"n": 20}), plan_of(), options).outputs["0/count:0"] == 20
    )
    with pytest.raises(JitscopeError, match="'loop' has not ended after 20 iterations") as caught:
        run(program_of(counting_loop(), {"n": 21}), plan_of(), options)
    assert caught.value.nodes == ("cond",)


def test_a_tensor_is_freed_after_its_last_reader():
    chain = "\n".join(f"x{k + 1} = Neg(x{k})" for k in range(40))
    x = np.ones(250_000, np.float32)
    program = program_of(f"x0 = Placeholder(dtype=f32)\n{chain}\nreturn x40", {"x0": x})
    run_uncompiled(program)
    tracemalloc.start()
    run_uncompiled(program)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5 * x.nbytes


def test_a_placeholder_with_a_default_need_not_be_fed():
    text = "k = Const(7)\nx = PlaceholderWithDefault(k, shape=[])\nreturn x"
    assert (evaluate_graph(text), evaluate_graph(text, x=2)) == ([7], [2])


SUM_DOWN = """
    n = Placeholder(dtype=i64)
    y = total(n)
    return y
    function total(n: i64) -> (r: i64) {
        r = If(n, n, then_branch=@deeper, else_branch=@same, Tout=[i64])
        return r
    }
    function same(n: i64) -> (r: i64) {
        return n
    }
    function deeper(n: i64) -> (r: i64) {
        one = OnesLike(n)
        less = Sub(n, one)
        rest = total(less)
        r = AddV2(n, rest)
        return r
    }
"""


def test_recursion_deeper_than_pythons_stack_runs():
    assert evaluate_graph(SUM_DOWN, n=900) == [900 * 901 // 2]


def test_endless_recursion_is_stopped_and_named():
    with pytest.raises(JitscopeError, match=r"nested 2,000 deep at the function '\w+'"):
        evaluate_graph(SUM_DOWN, n=-1)


def test_an_error_in_a_function_names_it_and_selects_the_call():
    text = """
        x = Placeholder(dtype=f32)
        y = checked(x)
        return y
        function checked(a: f32) -> (r: f32) {
            r = CheckNumerics(a, message="bad")
            return r
        }
    """
    with pytest.raises(JitscopeError, match="In function 'checked': Node 'r'") as caught:
        evaluate_graph(text, x=np.inf)
    assert caught.value.nodes == ("y",)


UNARY = """
    function negate(a: f32) -> (r: f32) {
        r = Neg(a)
        return r
    }
    function square(a: f32) -> (r: f32) {
        unused = PyFuncStateless(a, token="f", Tout=[f32])
        r = Square(a)
        return r
    }
"""


@pytest.mark.parametrize(("index", "expected"), [(0, -3), (1, 9), (5, 9), (-1, 9)])
def test_a_case_runs_only_what_its_branch_returns(index, expected):
    text = f"""
        i = Placeholder(dtype=i32)
        x = Const(3.0)
        y = Case(i, x, branches=[@negate, @square], Tout=[f32])
        return y
        {UNARY}
    """
    assert evaluate_graph(text, i=index) == [expected]


@pytest.mark.parametrize(("p", "expected"), [(0, 9), (2, -3), ([0], -3), ([], 9)])
def test_an_if_takes_any_tensor_as_its_condition(p, expected):
    text = f"""
        p = Placeholder(dtype=i32)
        x = Const(3.0)
        y = If(p, x, then_branch=@negate, else_branch=@square, Tout=[f32])
        return y
        {UNARY}
    """
    assert evaluate_graph(text, p=p) == [expected]
