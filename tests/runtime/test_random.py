"""Stateful random ops in compiled code, which is told how often each has run."""

import numpy as np
import pytest

from jitscope.passes import PassChoice, make_plan
from jitscope.runtime import run, run_uncompiled
from jitscope.runtime.compiler.monitoring import watch_compilations
from support.compiling import compiled_bodies, lowering_faults
from support.running import program_of

JIT_COMPILE = make_plan(PassChoice("jit-compile"))
DRAWS = {
    "uniform": "RandomUniform(shape, dtype=f32)",
    "seeded normal": "RandomStandardNormal(shape, dtype=f32, seed=-5, seed2=8589934595)",
    "truncated": "TruncatedNormal(shape, dtype=f32)",
    "bounded": "ParameterizedTruncatedNormal(shape, zero, one, zero, one)",
    "integers": "RandomUniformInt(shape, low, high)",
    "shuffle": "RandomShuffle(x)",
    "multinomial": "Multinomial(logits, high, output_dtype=i32)",
}
NESTED = """
    n = Placeholder(dtype=i32, shape=[])
    zero = Const(0)
    nothing = Const(0.0)
    loop = While(zero, n, nothing, cond=@more, body=@add)
    return loop:0, loop:2
    function more(i: i32, n: i32, sum: f32) -> (go: bool) {
      scalar = Const(i32[0]{})
      zero = Const(0)
      slack = RandomUniformInt(scalar, zero, n)
      limit = AddV2(n, slack)
      go = Less(i, limit)
      return go
    }
    function add(i: i32, n: i32, sum: f32) -> (j: i32, m: i32, t: f32) {
      one = Const(1)
      j = AddV2(i, one)
      odd = BitwiseAnd(i, one)
      t = If(odd, sum, then_branch=@noisy, else_branch=@same)
      return j, n, t
    }
    function noisy(a: f32) -> (b: f32) {
      scalar = Const(i32[0]{})
      noise = RandomUniform(scalar, dtype=f32)
      b = AddV2(a, noise)
      return b
    }
    function same(a: f32) -> (b: f32) {
      return a
    }
"""


def compiled_draws(program, compilations):
    """The outputs, which must be the host's, from clusters that never call the host."""
    with watch_compilations() as xla:
        result = run(program, JIT_COMPILE)
    assert result.compilations == len(xla.seconds) - result.other_compilations == compilations
    assert (result.other_compilations <= 1, result.warnings) == (True, ())
    for key, want in run_uncompiled(program).outputs.items():
        np.testing.assert_allclose(result.outputs[key], want, atol=1e-5, err_msg=key)
    (body,) = compiled_bodies(program, JIT_COMPILE)
    assert lowering_faults(body) == []
    return list(result.outputs.values())


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_each_call_draws_what_the_host_does_and_a_new_signature_repeats_nothing(draw):
    text = f"""
        x = Placeholder(dtype=f32, shape=[?])
        shape = Shape(x)
        zero = Const(0.0)
        one = Const(1.0)
        low = Const(-9)
        high = Const(12)
        axis = Const(0)
        logits = ExpandDims(x, axis)
        y = {draw}
        return y
    """
    program = program_of(text, *({"x": np.linspace(0, 1, size)} for size in (12, 12, 13, 12)))
    draws = compiled_draws(program, compilations=2)
    assert len({values.ravel()[:12].tobytes() for values in draws}) == 4


def test_a_loop_its_condition_and_a_branch_each_draw_anew_every_time():
    draws = compiled_draws(program_of(NESTED, *[{"n": 9}] * 4), compilations=1)
    assert len({total.item() for total in draws[1::2]}) == 4
