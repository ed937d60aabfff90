"""Calls with `jit_compile=True`, which TensorFlow compiles whatever its flags."""

import numpy as np
import pytest

import jitscope
from support.programs import program_of

TWO_CALLERS = """
    function block(a: f32, unused: f32) -> (b: f32) {
      b = Tanh(a)
      return b
    }
    x = Placeholder(dtype=f32, shape=[?])
    spare = Placeholder(dtype=f32, shape=[?])
    first = PartitionedCall(x, spare, f=@block, _XlaMustCompile=true)
    a = Neg(first)
    b = Exp(a)
    c = Sin(b)
    d = Cos(c)
    y = PartitionedCall(d, spare, f=@block, _XlaMustCompile=true)
    return y
"""
GATHER = """
    x = Placeholder(dtype=f32, shape=[3])
    i = Placeholder(dtype=i32, shape=[])
    axis = Const(0)
    y = GatherV2(x, i, axis)
    return y
"""


def calls(*sizes):
    return [{"x": np.ones(n, np.float32), "spare": np.ones(m, np.float32)} for n, m in sizes]


@pytest.mark.parametrize("policy", ["strict", "lazy"])
@pytest.mark.parametrize("function", [jitscope.explain, jitscope.run])
def test_callers_share_one_strict_cache_in_which_an_unused_argument_counts(function, policy):
    graph, workload = program_of(TWO_CALLERS).graph, calls((2, 1), (3, 1), (3, 2), (2, 1))
    result = function(graph, workload, pipeline="marked", policy=policy)
    assert (result.compilations, result.fallbacks) == (3, 0)


def test_the_headline_says_which_mode_it_assumes():
    graph, workload = program_of(TWO_CALLERS).graph, calls((2, 1))
    modes = {"marked": "no flags", "tensorflow": "auto-clustering", "jit-compile": "jit_compile"}
    for pipeline, words in modes.items():
        assert words in jitscope.explain(graph, workload, pipeline=pipeline).headline


def test_a_gather_is_clamped_with_a_warning():
    feeds = {"x": np.float32([1, 2, 3]), "i": np.int32(7)}
    result = jitscope.run(program_of(GATHER).graph, [feeds], pipeline="jit-compile")
    assert result.outputs["0/y:0"] == 3
    assert "'y'" in result.warnings[0]
    with pytest.raises(jitscope.JitscopeError, match="'y'"):
        jitscope.run(program_of(GATHER).graph, [feeds], pipeline="marked")
