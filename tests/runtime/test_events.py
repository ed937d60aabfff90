"""The event log, and the times that are worked out from it."""

import os
import subprocess
import sys

import jax
import numpy as np
import pytest

from jitscope.graph import DType, TensorRef
from jitscope.passes import PassChoice, make_plan
from jitscope.runtime import predict, run
from jitscope.runtime.causes import LogReader
from jitscope.runtime.events import CallEvent, CompileCost, Entry
from support.running import counting_loop, marked, plan_of, program_of

GROWING = marked("x = Placeholder(dtype=f32)\ny = Tanh(x) !\nreturn y")
STEPS = [{"x": np.ones(size)} for size in (2, 3, 2)]


def test_a_run_and_a_prediction_log_the_same_calls():
    program = program_of(GROWING, *STEPS)
    for result in (run(program, plan_of()), predict(program, plan_of())):
        log = [(e.step, e.cluster, e.signature[0].shape, e.action) for e in result.events]
        assert log == [
            (0, "cluster_0", (2,), "compile"),
            (1, "cluster_0", (3,), "compile"),
            (2, "cluster_0", (2,), "hit"),
        ]


def test_a_log_with_no_graph_still_says_which_argument_changed():
    def call(step, length):
        shapes = {"weights": (4,), "tokens": (length,)}
        signature = tuple(Entry(TensorRef(n, 0), DType.FLOAT, s) for n, s in shapes.items())
        return CallEvent(step, "f", signature, "compile", cost=CompileCost(seconds=2, xla_s=1))

    reader = LogReader()
    first, second = (reader.step([call(*pair)]) for pair in enumerate((5, 7)))
    assert first.compiled[0].cause.kind == "first"
    (change,) = second.compiled[0].cause.changes
    assert (change.tensor, change.before, change.after) == ("tokens", "f32[5]", "f32[7]")
    assert (second.compile_s, second.xla_s) == (2, 1)


def test_the_four_times_are_apart_and_add_up_to_the_total():
    result = run(program_of(GROWING, *STEPS), plan_of())
    assert min(result.times.values()) > 0
    assert sum(result.times.values()) == pytest.approx(result.total_s)
    assert result.xla_s < result.compile_s
    assert result.cluster_s == pytest.approx(sum(event.seconds for event in result.events))


def test_every_logged_call_reaches_xla_even_one_that_only_counts(monkeypatch):
    reached, call = [], jax.stages.Compiled.__call__
    monkeypatch.setattr(
        jax.stages.Compiled, "__call__", lambda *args: reached.append(1) or call(*args)
    )
    text = counting_loop().replace("AddV2(i, one)", 'AddV2(i, one, _XlaCluster="cluster_0")')
    result = run(program_of(text, {"n": 5}, {"n": 5}), plan_of())
    assert len(result.events) == len(reached) == 10


def test_xla_is_given_no_options(monkeypatch):
    given, compile_ = [], jax.stages.Lowered.compile

    def noting(lowered, *args, **options):
        given.append((args, options))
        return compile_(lowered, *args, **options)

    monkeypatch.setattr(jax.stages.Lowered, "compile", noting)
    run(program_of(GROWING, STEPS[0]), make_plan(PassChoice("jit-compile")))
    assert given == [((), {})]


def test_a_compilation_that_jaxs_disk_cache_spared_is_reported(tmp_path):
    script = """
import jax, jitscope
for _ in range(2):
    print(sum("cache on disk" in w for w in jitscope.run("demo:clusters").warnings))
    jax.clear_caches()
"""
    cache = {
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=os.environ | cache, capture_output=True, text=True)
    assert done.stdout.split() == ["0", "1"], done.stderr
