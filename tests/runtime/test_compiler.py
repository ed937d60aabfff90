import json
import os
import subprocess
import sys

import numpy as np
import pytest

from jitscope.graph import JitscopeError
from jitscope.runtime.compiler import Compiler
from jitscope.runtime.compiler.monitoring import watch_compilations
from support.compiling import Compiled, arguments
from support.corpus import ROOT

WEIGHTED = """
    x = Placeholder(dtype=f32)
    w = Const(f32[32,32]{0.5})
    y = MatMul(x, w)
    return y
"""
PICK = """
    function pick(a: f32, k: i32) -> (r: f32) {
      axis = Const(0)
      r = GatherV2(a, k, axis)
      return r
    }
    function total(a: f32, k: i32) -> (r: f32) {
      axis = Const(0)
      r = Sum(a, axis)
      return r
    }
"""
SUM_OF_FIRST = f"""
    x = Placeholder(dtype=f32)
    n = Placeholder(dtype=i32)
    zero = Const(0)
    nothing = Const(0.0)
    loop = While(zero, n, x, nothing, cond=@more, body=@add)
    return loop:3
    function more(i: i32, n: i32, a: f32, sum: f32) -> (go: bool) {{
      go = Less(i, n)
      return go
    }}
    function add(i: i32, n: i32, a: f32, sum: f32) -> (j: i32, m: i32, b: f32, t: f32) {{
      one = Const(1)
      j = AddV2(i, one)
      item = If(j, a, i, then_branch=@pick, else_branch=@total)
      t = AddV2(sum, item)
      return j, n, a, t
    }}
    {PICK}"""


def test_every_compilation_is_one_event_even_for_the_same_program():
    compiler = Compiler()
    with watch_compilations() as seen:
        twins = [Compiled(WEIGHTED, None, compiler, x=np.ones((1, 32))) for _ in range(2)]
        assert twins[0]() == twins[1]() == [[[16] * 32]]
    assert [twin.executable.cost.xla_s for twin in twins] == seen.seconds
    assert Compiler().other_compilations == 0


def test_a_cluster_of_constants_still_compiles_once():
    compiled = Compiled("x = Const([1,2])\nn = Size(x)\nreturn n")
    assert compiled() == [2] and compiled.executable.cost.xla_s > 0


def test_an_output_that_every_call_shares_cannot_be_changed():
    (size,) = Compiled("x = Const([1,2])\nn = Size(x)\nreturn n").executable([])
    assert not size.flags.writeable


def test_weights_are_arguments_that_inspection_shows():
    executable = Compiled(WEIGHTED, None, Compiler(inspect=True), x=np.ones((4, 32))).executable
    assert "f32[32,32]{1,0} parameter(" in executable.cost.hlo
    assert not any(word in executable.cost.hlo for word in (".py", "metadata=", "StackFrames"))
    assert executable.cost.flops == 2 * 4 * 32 * 32
    assert executable.cost.memory_bytes >= 4 * (32 * 32 + 2 * 4 * 32)
    assert executable.ops == {("Const", "w"), ("MatMul", "y")}


def test_a_large_constant_can_still_be_a_compile_time_operand():
    compiled = Compiled(
        """
        x = Placeholder(dtype=f32)
        ones = Const(i32[1,300]{1})
        axis = Const(1)
        shape = Sum(ones, axis)
        y = Fill(shape, x)
        return y
        """,
        x=2,
    )
    assert compiled() == [[2] * 300]


def test_int64_keeps_all_its_bits():
    text = "x = Placeholder(dtype=i64)\ny = AddV2(x, x)\nreturn y"
    assert Compiled(text, x=2**40 + 1)() == [2**41 + 2]


def test_a_result_on_the_device_feeds_the_next_call():
    compiled = Compiled(WEIGHTED, x=np.ones((1, 32)))
    with watch_compilations() as seen:
        first = compiled.executable(arguments(compiled.cluster, compiled.feeds))
        assert not isinstance(first[0], np.ndarray)
        assert np.asarray(compiled.executable(first)[0]).max() == 256
    assert not seen.seconds


def test_a_case_sends_every_index_out_of_range_to_the_last_branch():
    compiled = Compiled(
        f"""
        i = Placeholder(dtype=i32)
        x = Placeholder(dtype=f32)
        one = Const(1)
        y = Case(i, x, one, branches=[@pick, @total])
        return y
        {PICK}""",
        i=0,
        x=[3, 4],
    )
    assert [compiled(i=i) for i in (0, 1, -1, 7)] == [[4], [7], [7], [7]]


def test_a_check_in_a_branch_in_a_loop_stops_it_and_gives_the_values():
    compiled = Compiled(SUM_OF_FIRST, x=[1, 2, 4], n=0)
    assert [compiled(n=n) for n in range(4)] == [[0], [1], [3], [7]]
    with pytest.raises(JitscopeError, match=r"'r' \(GatherV2\): index 3 is out of range") as caught:
        compiled(n=2**31 - 1)
    assert caught.value.nodes == ("r",)


def test_a_check_in_a_loop_condition_is_reported():
    text = SUM_OF_FIRST.replace(
        "go = Less(i, n)",
        """limit = Const(5.0)
        fine = Less(sum, limit)
        low = Assert(fine, sum)
        go = Less(i, n, ^low)""",
    )
    compiled = Compiled(text, x=[1, 2, 4.5], n=2)
    assert compiled() == [3]
    with pytest.raises(JitscopeError, match=r"'low' \(Assert\).*7\.5"):
        compiled(n=3)


def test_a_check_that_must_fail_does_so_only_if_its_branch_is_taken():
    compiled = Compiled(
        f"""
        p = Placeholder(dtype=bool)
        x = Const([1.0,2.0])
        far = Const(9)
        y = If(p, x, far, then_branch=@pick, else_branch=@total)
        return y
        {PICK}""",
        p=False,
    )
    assert compiled() == [3]
    with pytest.raises(JitscopeError, match="index 9"):
        compiled(p=True)


def test_the_first_failed_check_is_reported_and_a_long_value_is_cut():
    compiled = Compiled(
        """
        p = Placeholder(dtype=bool)
        x = Placeholder(dtype=i64)
        first = Assert(p, x, summarize=100)
        second = Assert(p, p, ^first)
        y = Identity(x, ^second)
        return y
        """,
        p=False,
        x=np.arange(40) + 2**40,
    )
    with pytest.raises(JitscopeError, match=rf"'first'.*\[{2**40}, {2**40 + 1}, .*, \.\.\.\]"):
        compiled()


def test_a_loop_variable_that_changes_shape_is_refused_by_name():
    text = SUM_OF_FIRST.replace("return j, n, a, t", "both = Pack(t, t)\nreturn j, n, a, both")
    with pytest.raises(JitscopeError, match=r"'loop'.*variable 3.*f32\[\].*f32\[2\]"):
        Compiled(text, x=[1], n=1)


def test_a_bounded_output_is_trimmed_on_the_host():
    compiled = Compiled("x = Placeholder(dtype=bool)\ny = Where(x)\nreturn y", x=[0, 1, 1])
    assert (compiled(), compiled(x=[0, 0, 0])) == ([[[1], [2]]], [[]])


@pytest.mark.parametrize("name", ["tpu", "cpu:99", "cpu:x", "abacus"])
def test_an_absent_device_is_refused_with_the_choices(name):
    with pytest.raises(JitscopeError, match=f"no device '{name}'. Choose from .*cpu:0"):
        Compiler(name)


ON_SECOND_DEVICE = f"""
import json, jax, numpy as np
from jitscope.runtime.compiler import Compiler
from support.compiling import Compiled, arguments

compiler = Compiler("cpu:1")
results = []
for rows in (1, 2):
    compiled = Compiled({WEIGHTED!r}, None, compiler, x=np.ones((rows, 32)))
    results += compiled.executable(arguments(compiled.cluster, compiled.feeds))
no_arguments = "n = Const([999])\\nx = Const(1.0)\\ny = Fill(n, x)\\nreturn y"
results += Compiled(no_arguments, None, compiler).executable([])
places = {{device.id for array in jax.live_arrays() for device in array.devices()}}
print(json.dumps([compiler.device_name, [result.device.id for result in results], sorted(places)]))
"""


def test_weights_and_results_live_on_the_chosen_device():
    env = os.environ | {"JAX_NUM_CPU_DEVICES": "3", "JAX_LOG_COMPILES": "1"}
    command = [sys.executable, "-c", ON_SECOND_DEVICE]
    done = subprocess.run(command, cwd=ROOT / "tests", env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == ["cpu:1", [1, 1, 1], [1]]
    assert done.stderr.count("Finished XLA compilation") == 3 + 1  # And the warm-up.


def test_signatures_share_one_copy_of_each_weight():
    compiler = Compiler()
    weight = np.ones(4, np.int64)
    assert compiler.on_device(weight) is compiler.on_device(weight)
    assert compiler.on_device(weight).dtype == np.int64
