"""Each graph must give the same on the host and compiled."""

import numpy as np
import pytest

from jitscope.graph import JitscopeError, UnsupportedError
from support.compiling import Compiled
from support.running import evaluate_graph

X = np.float32([[1, 2], [3, 4], [5, 6]])
START = """
    x = Placeholder(dtype=f32)
    any = Const(-1)
    pair = Const([2])
    zero = Const(0)
    three = Const(3)
    rows = TensorListFromTensor(x, any)
"""
LOOP = """
    function more(i: i32, n: i32, source: variant, sink: variant) -> (go: bool) {
      go = Less(i, n)
      return go
    }
    function step(i: i32, n: i32, source: variant, sink: variant) -> (j: i32, m: i32, a: variant, b: variant) {
      one = Const(1)
      any = Const(-1)
      j = AddV2(i, one)
      row = TensorListGetItem(source, i, any, element_dtype=f32)
      filled = %s
      return j, n, source, filled
    }
    function write(list: variant, i: i32, row: f32) -> (r: variant) {
      r = TensorListSetItem(list, i, row)
      return r
    }
    function skip(list: variant, i: i32, row: f32) -> (r: variant) {
      return list
    }
"""  # noqa: E501


def on_host(text, **feeds):
    return [value.tolist() for value in evaluate_graph(text, **feeds)]


def compiled(text, **feeds):
    return Compiled(text, **feeds)()


both_ways = pytest.mark.parametrize("run", [on_host, compiled])


def copying(write):
    return f"""{START}
        n = Placeholder(dtype=i32)
        sink = TensorListReserve(any, three, element_dtype=f32)
        loop = While(zero, n, rows, sink, cond=@more, body=@step)
        y = TensorListStack(loop:3, pair, element_dtype=f32)
        return y
        {LOOP % write}"""


@both_ways
@pytest.mark.parametrize("n", [0, 2])
def test_the_first_write_in_a_loop_gives_the_elements_their_shape(run, n):
    (y,) = run(copying("TensorListSetItem(sink, i, row)"), x=X, n=np.int32(n))
    assert y == X[:n].tolist() + [[0, 0]] * (3 - n)


@both_ways
@pytest.mark.parametrize(
    ("branches", "expected"),
    [
        ("then_branch=@write, else_branch=@skip", [[0, 0], [3, 4], [5, 6]]),
        ("then_branch=@skip, else_branch=@write", [[1, 2], [0, 0], [0, 0]]),
    ],
)
def test_only_one_branch_may_write(run, branches, expected):
    assert run(copying(f"If(i, sink, i, row, {branches})"), x=X, n=np.int32(3)) == [expected]


@both_ways
def test_reading_past_the_end_names_the_index(run):
    with pytest.raises(JitscopeError, match=r"'row'.*index 3 is outside its list of 3"):
        run(copying("TensorListSetItem(sink, i, row)"), x=X, n=np.int32(4))


PUSHING = f"""{START}
    n = Placeholder(dtype=i32)
    limit = Const(%d)
    sink = EmptyTensorList(any, limit, element_dtype=f32)
    loop = While(zero, n, rows, sink, cond=@more, body=@step)
    top = TensorListPopBack(loop:3, pair, element_dtype=f32)
    left = TensorListLength(top)
    return top:1, left
    {LOOP % "TensorListPushBack(sink, row)"}"""


@both_ways
def test_a_loop_pushes_as_many_elements_as_it_runs(run):
    assert run(PUSHING % 2, x=X, n=np.int32(2)) == [[3, 4], 1]
    with pytest.raises(JitscopeError, match="the list is empty"):
        run(PUSHING % 2, x=X, n=np.int32(0))
    with pytest.raises(JitscopeError, match="the list is full at 2"):
        run(PUSHING % 2, x=X, n=np.int32(3))


def test_only_the_host_has_lists_without_a_limit():
    assert on_host(PUSHING % -1, x=X, n=np.int32(3)) == [[5, 6], 2]
    with pytest.raises(UnsupportedError, match=r"'sink'.*max_num_elements"):
        compiled(PUSHING % -1, x=X, n=3)


@both_ways
def test_lists_gather_split_and_concatenate(run):
    text = f"""{START}
        order = Const([2,0])
        picked = TensorListGather(rows, order, any, element_dtype=f32)
        lengths = Const(i64[3]{{1}})
        parts = TensorListSplit(x, any, lengths)
        joined = TensorListConcatV2(parts, any, lengths, element_dtype=f32)
        reserved = TensorListReserve(pair, three, element_dtype=f32)
        shape = TensorListElementShape(reserved, shape_type=i32)
        return picked, joined, joined:1, shape
    """
    assert run(text, x=X) == [[[5, 6], [1, 2]], X.tolist(), [1, 1, 1], [2]]


@both_ways
@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("TensorListStack(unknown, any, element_dtype=f32)", "before any write"),
        ("TensorListStack(rows, any, element_dtype=f32, num_elements=2)", "expects 2 elements"),
        ("TensorListStack(wrong, any, element_dtype=f32)", r"elements are \[2\], not \[3,2\]"),
    ],
)
def test_misuse_is_an_error(run, last, message):
    lines = {
        "unknown": "unknown = TensorListReserve(any, three, element_dtype=f32)",
        "wrong": "pairs = TensorListFromTensor(x, pair)\nwrong = TensorListSetItem(pairs, zero, x)",
    }
    needed = "\n".join(line for name, line in lines.items() if name in last)
    with pytest.raises(JitscopeError, match=message):
        run(f"{START}\n{needed}\ny = {last}\nreturn y, x", x=X)


def test_the_host_scatters_resizes_and_joins_lists():
    text = f"""{START}
        places = Const([3,0,1])
        spread = TensorListScatterV2(x, places, any, any)
        short = TensorListResize(spread, three)
        long = TensorListConcatLists(short, rows, element_dtype=f32)
        far = Const(7)
        row = Const([9.0,9.0])
        grown = TensorListSetItem(long, far, row, resize_if_index_out_of_bounds=true)
        y = TensorListStack(grown, any, element_dtype=f32)
        return y
    """
    assert on_host(text, x=X) == [[[3, 4], [5, 6], [0, 0], *X.tolist(), [0, 0], [9, 9]]]


def test_an_optional_carries_a_value_or_says_that_it_has_none():
    text = """
        x = Placeholder(dtype=f32)
        some = OptionalFromValue(x)
        none = OptionalNone()
        has = OptionalHasValue(none)
        y = OptionalGetValue(%s, output_types=[f32], output_shapes=[[3,2]])
        return y, has
    """
    assert on_host(text % "some", x=X) == [X.tolist(), False]
    with pytest.raises(JitscopeError, match="holds no value"):
        on_host(text % "none", x=X)


@both_ways
def test_a_gradient_adds_lists_and_starts_from_their_zeros(run):
    text = f"""{START}
        zeros = ZerosLike(rows)
        unwritten = TensorListReserve(any, three, element_dtype=f32)
        sum = AddN(rows, zeros, unwritten, rows)
        y = TensorListStack(sum, any, element_dtype=f32)
        return y
    """
    assert run(text, x=X) == [(2 * X).tolist()]
