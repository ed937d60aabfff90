"""Only a loop's counting is remembered, and that never changes a result."""

import jax
import numpy as np
import pytest

from jitscope.graph import JitscopeError
from jitscope.runtime.compiler import counters
from support.compiling import Compiled, arguments

COUNT = """
    i = Placeholder(dtype=i32)
    n = Placeholder(dtype=i32)
    one = Const(1)
    j = AddV2(i, one)
    go = Less(j, n)
"""


@pytest.fixture
def xla_calls(monkeypatch):
    calls, call = [], jax.stages.Compiled.__call__

    def counted(self, *operands):
        calls.append(operands)
        return call(self, *operands)

    monkeypatch.setattr(jax.stages.Compiled, "__call__", counted)
    return calls


def test_counting_reaches_xla_once_for_each_set_of_operands(xla_calls):
    compiled = Compiled(COUNT + "return j, go", i=0, n=2)
    for _ in range(3):
        assert [compiled(i=i) for i in range(2)] == [[1, True], [2, False]]
        assert compiled(i=1, n=5) == [2, True]
    assert len(xla_calls) == 3


def test_a_tensor_that_passes_through_is_always_the_latest(xla_calls):
    text = COUNT + "x = Placeholder(dtype=f32)\ny = Identity(x)\nreturn j, y"
    compiled = Compiled(text, i=0, n=2, x=[1, 2])
    assert [compiled(), compiled(x=[3, 4])] == [[1, [1, 2]], [1, [3, 4]]]
    assert len(xla_calls) == 1


def test_data_beside_a_counter_is_computed_every_time_and_stays_on_the_device(xla_calls):
    text = COUNT + "x = Placeholder(dtype=f32)\ny = Neg(x)\nreturn y, j"
    compiled = Compiled(text, i=0, n=2, x=1)
    assert [compiled(), compiled(x=2), compiled(i=4)] == [[-1, 1], [-2, 1], [-1, 5]]
    assert len(xla_calls) == 3
    y, j = compiled.executable(arguments(compiled.cluster, compiled.feeds))
    assert isinstance(y, jax.Array)
    assert isinstance(j, np.ndarray)
    assert not j.flags.writeable


def test_operands_on_the_device_are_not_fetched():
    compiled = Compiled(COUNT + "return j, go", i=0, n=2)
    j, go = compiled.executable(jax.device_put(arguments(compiled.cluster, compiled.feeds)))
    assert isinstance(j, jax.Array)
    assert (int(j), bool(go)) == (1, True)


NOT_COUNTING = {
    "a vector": "m = Pack(i, n)\naxis = Const(0)\ny = Sum(m, axis)\nreturn y",
    "a float": "f = Cast(i, DstT=f32)\ng = Sqrt(f)\ny = Cast(g, DstT=i32)\nreturn y",
    "a loop": """
        y = While(i, cond=@more, body=@double)
        return y
        function more(a: i32) -> (b: bool) {
          limit = Const(100)
          b = Less(a, limit)
          return b
        }
        function double(a: i32) -> (b: i32) {
          b = AddV2(a, a)
          return b
        }""",
}


@pytest.mark.parametrize("kind", NOT_COUNTING)
def test_any_other_work_runs_in_every_call(xla_calls, kind):
    compiled = Compiled(COUNT + NOT_COUNTING[kind], i=4, n=2)
    assert compiled() == compiled()
    assert len(xla_calls) == 2


def test_a_random_integer_is_drawn_anew():
    text = (
        COUNT + "shape = Const([], dtype=i32)\ny = RandomUniformInt(shape, i, n, seed=1)\nreturn y"
    )
    compiled = Compiled(text, i=0, n=1_000_000)
    assert len({compiled()[0] for _ in range(5)}) == 5


def test_a_check_fails_in_every_call():
    compiled = Compiled(COUNT + "y = FloorDiv(i, n)\nreturn y", i=6, n=2)
    for _ in range(2):
        assert compiled() == [3]
        with pytest.raises(JitscopeError, match="zero"):
            compiled(n=0)


def test_a_long_loop_goes_on_past_the_limit(xla_calls, monkeypatch):
    monkeypatch.setattr(counters, "MAX_REMEMBERED", 3)
    compiled = Compiled(COUNT + "return j", i=0, n=9)
    for _ in range(2):
        assert [compiled(i=i) for i in range(5)] == [[1], [2], [3], [4], [5]]
    assert len(xla_calls) == 3 + 2 * 2
