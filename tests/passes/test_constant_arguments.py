import pickle

import numpy as np
import pytest

from jitscope.graph import JitscopeError, NotConstantError, TensorRef
from jitscope.graph.text import parse
from jitscope.passes.xla.constant_arguments import (
    COPY_OF,
    ConstantArgumentsOptions,
    Queries,
    constant_arguments,
    convert_arguments,
)
from support.compiling import Compiled, stage

X = np.arange(1, 9)
MARKED = ", _xla_propagate_compile_time_consts=true"
REFUSED = ", _xla_propagate_compile_time_consts=false"
STRICT = {"constant-arguments.assume_attribute": "false"}

BRANCHES = """
    function column_sums(a: f32, rows: i32) -> (r: f32) {
      rest = Const(-1)
      shape = Pack(rows, rest)
      matrix = Reshape(a, shape)
      axis = Const(0)
      r = Sum(matrix, axis)
      return r
    }
    function zeros(a: f32, rows: i32) -> (r: f32) {
      r = Const([0.0,0.0,0.0,0.0])
      return r
    }
"""
INPUTS = """
    x = Placeholder(dtype=f32)
    like = Placeholder(dtype=f32)
    n = Size(like)
"""
IF = f"""{INPUTS}
    p = Placeholder(dtype=bool)
    y = If(p, x, n, then_branch=@column_sums, else_branch=@zeros%s)
    return y
{BRANCHES}"""
CASE = f"""{INPUTS}
    p = Placeholder(dtype=i32)
    y = Case(p, x, n, branches=[@zeros, @column_sums]%s)
    return y
{BRANCHES}"""

LOOP = """
    function thrice(i: i32, rows: i32, a: f32, total: f32) -> (go: bool) {
      three = Const(3)
      go = Less(i, three)
      return go
    }
    function add_row(i: i32, rows: i32, a: f32, total: f32) -> (j: i32, n: i32, b: f32, t: f32) {
      one = Const(1)
      j = AddV2(i, one)
      rest = Const(-1)
      shape = Pack(rows, rest)
      matrix = Reshape(a, shape)
      zero = Const(0)
      row = GatherV2(matrix, zero, zero)
      sum = Sum(row, zero)
      t = AddV2(total, sum)
      return j, rows, a, t
    }
"""
START = """
    x = Placeholder(dtype=f32)
    n = Placeholder(dtype=i32)
    zero = Const(0)
    nothing = Const(0.0)
"""
WHILE = f"""{START}
    loop = While(zero, n, x, nothing, cond=@thrice, body=@add_row%s)
    return loop:3, loop:1
{LOOP}"""


def converted(text, settings=None, /, **feeds):
    return stage("constant-arguments", text, settings, **feeds).result


def value_in(graph, function, name):
    return graph.body(function).constant(TensorRef(name)).array.tolist()


@pytest.mark.parametrize("attribute", ["", MARKED, REFUSED])
def test_an_if_converts_a_size_whatever_its_attribute_says(attribute):
    feeds = {"p": True, "x": X, "like": [0, 0]}
    result = converted(IF % attribute, **feeds)
    assert [ref.node for ref in result.graph["y"].inputs] == ["p", "x"]
    assert value_in(result.graph, "column_sums", "rows") == 2
    assert value_in(result.graph, "zeros", "rows") == 2
    assert "argument 1 ('n') becomes the constant i32[] = 2" in result.reason_for("y")
    assert "argument 0 ('x') is unchanged: nothing inside needs" in result.reason_for("y")
    assert not result.warnings
    assert Compiled(IF % attribute, **feeds)() == [[6, 8, 10, 12]]


def test_indices_count_arguments_and_obey_the_predicate():
    graph = parse(f"""
        p = Placeholder(dtype=bool)
        x = Const([1.0,2.0])
        n = Size(x)
        y = If(p, x, n, then_branch=@column_sums, else_branch=@zeros)
        {BRANCHES}""")
    assert convert_arguments(Queries(graph), graph["y"], 1, lambda index: True).constants == (0, 1)
    assert convert_arguments(Queries(graph), graph["y"], 1, lambda index: index == 1).constants == (
        1,
    )
    assert convert_arguments(Queries(graph), graph["y"], 0, lambda index: True).constants == (1, 2)


@pytest.mark.parametrize("source", ["Placeholder(dtype=i32)", "NoSuchOp()", "Size(x)"])
def test_a_failed_query_leaves_the_argument_untouched(source):
    graph = parse(f"""
        p = Placeholder(dtype=bool)
        x = Placeholder(dtype=f32)
        n = {source}
        y = If(p, x, n, Tin=[f32, i32], then_branch=@column_sums, else_branch=@zeros)
        return y
        {BRANCHES}""")
    result = constant_arguments(graph, ConstantArgumentsOptions())
    assert result.graph["y"].inputs == graph["y"].inputs
    argument = result.graph.body("column_sums")["rows"]
    assert (argument.op, argument.get("_value_bound")) == ("_Arg", None)
    assert not any(decision.applied for decision in result.decisions)


def test_a_case_needs_the_attribute():
    feeds = {"p": 1, "x": X, "like": [0, 0]}
    assert Compiled(CASE % MARKED, **feeds)() == [[6, 8, 10, 12]]
    with pytest.raises(JitscopeError, match=r"'matrix'.*compile-time constant.*lets no constant"):
        Compiled(CASE % REFUSED, **feeds)


def test_a_case_converts_arguments_that_nothing_needs():
    text = CASE.replace("x = Placeholder(dtype=f32)", f"x = Const({X.astype(float).tolist()})")
    graph = converted(text % MARKED, p=1, like=[0, 0]).graph
    assert [ref.node for ref in graph["y"].inputs] == ["p"]
    assert value_in(graph, "column_sums", "a") == X.tolist()


@pytest.mark.parametrize(
    ("index", "expected"), [(0, [0] * 4), (-1, [6, 8, 10, 12]), (7, [6, 8, 10, 12])]
)
def test_a_constant_index_keeps_one_branch(index, expected):
    text = CASE.replace("Placeholder(dtype=i32)", f"Const({index})") % ""
    graph = converted(text, x=X, like=[0, 0]).graph
    assert not graph.functions
    assert Compiled(text, x=X, like=[0, 0])() == [expected]


def test_a_branch_that_is_not_taken_need_not_compile():
    text = IF.replace("Placeholder(dtype=bool)", "Const(false)") % ""
    assert Compiled(text, x=X, like=[0, 0, 0])() == [[0] * 4]


def test_a_converted_variable_leaves_the_loop():
    result = converted(WHILE % MARKED, x=X, n=2)
    assert [ref.node for ref in result.graph["loop"].inputs] == ["zero", "x", "nothing"]
    assert result.graph.outputs == (TensorRef("loop", 2), TensorRef("n"))
    assert value_in(result.graph, "add_row", "rows") == 2
    assert {decision.function for decision in result.decisions} == {None, "thrice", "add_row"}
    assert not result.warnings
    assert Compiled(WHILE % MARKED, x=X, n=2)() == [30, 2]


def test_a_missing_attribute_is_assumed_with_a_warning():
    (warning,) = converted(WHILE % "", x=X, n=2).warnings
    assert "TensorFlow would fail on 'loop'" in warning
    assert "'shape' operand of Reshape 'matrix'" in warning
    assert Compiled(WHILE % "", x=X, n=2)() == [30, 2]


@pytest.mark.parametrize(("attribute", "settings"), [(REFUSED, {}), ("", STRICT)])
def test_a_while_without_the_attribute_fails_as_in_tensorflow(attribute, settings):
    with pytest.raises(NotConstantError, match="lets no constant"):
        Compiled(WHILE % attribute, settings, x=X, n=2)


def test_a_value_that_tensorflow_folds_beforehand_needs_no_attribute():
    text = WHILE.replace("n = Placeholder(dtype=i32)", "n = Const(2)") % ""
    assert not converted(text, x=X).warnings
    assert Compiled(text, STRICT, x=X)() == [30, 2]


def test_each_caller_gets_its_own_copy():
    text = f"""{START}
        first = While(zero, n, x, nothing, cond=@thrice, body=@add_row)
        more = AddV2(first:1, first:1)
        second = While(zero, more, first:2, first:3, cond=@thrice, body=@add_row)
        third = While(zero, second:1, x, second:3, cond=@thrice, body=@add_row)
        return third:3, third:1
        {LOOP}"""
    graph = converted(text, x=X, n=2).graph
    assert [value_in(graph, name, "rows") for name in ("add_row", "add_row_1")] == [2, 4]
    assert graph.function("add_row_1").attrs[COPY_OF] == "add_row"
    assert Compiled(text, x=X, n=2)() == [30 + 9 + 9, 4]


def test_a_constant_goes_through_a_branch_and_a_call_into_a_loop():
    text = f"""
        p = Placeholder(dtype=bool)
        x = Placeholder(dtype=f32)
        n = Placeholder(dtype=i32)
        y = If(p, x, n, then_branch=@call, else_branch=@call)
        return y
        function call(a: f32, k: i32) -> (r: f32) {{
          r = PartitionedCall(a, k, f=@looping)
          return r
        }}
        function looping(a: f32, k: i32) -> (r: f32) {{
          zero = Const(0)
          nothing = Const(0.0)
          loop = While(zero, k, a, nothing, cond=@thrice, body=@add_row)
          return loop:3
        }}
        {LOOP}"""
    result = converted(text, p=True, x=X, n=4)
    assert value_in(result.graph, "add_row", "rows") == value_in(result.graph, "add_row_1", "rows")
    assert len(result.warnings) == 1
    assert Compiled(text, p=True, x=X, n=4)() == [9]


def test_a_loop_counter_is_not_converted_and_the_error_traces_it():
    text = (WHILE % MARKED).replace("Pack(rows, rest)", "Pack(j, rest)")
    reason = converted(text, x=X, n=2).reason_for("loop")
    assert "changes from one iteration to the next" in reason
    with pytest.raises(NotConstantError, match=r"'matrix' \(Reshape\).*loop 'loop'") as caught:
        Compiled(text, x=X, n=2)
    error = pickle.loads(pickle.dumps(caught.value))
    assert [step.node for step in error.path] == ["loop", "i", "j", "shape", "matrix"]
    assert error.nodes == ("loop",)


def test_a_bounded_argument_gains_its_bound_and_stays():
    text = """
        p = Placeholder(dtype=bool)
        mask = Placeholder(dtype=bool)
        found = Where(mask)
        d = Size(found)
        y = If(p, d, then_branch=@count, else_branch=@count)
        return y
        function count(limit: i32) -> (r: i32) {
          zero = Const(0)
          one = Const(1)
          r = Range(zero, limit, one)
          return r
        }
    """
    graph = converted(text, p=True, mask=X > 5).graph
    (argument,) = graph.body("count").arguments
    assert argument.attr("_value_bound").array == 8
    assert argument.attr("_value_dynamism").array
    assert Compiled(text, p=True, mask=X > 5)() == [[0, 1, 2]]


def test_a_graph_with_no_control_flow_is_returned_as_it_is():
    graph = parse("x = Const(1)")
    assert constant_arguments(graph, ConstantArgumentsOptions()).graph is graph
