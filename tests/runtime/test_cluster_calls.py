"""Runs and predictions of graphs with clusters."""

import subprocess
import sys

import jax.monitoring
import numpy as np
import pytest

from jitscope.analysis.obstacles import CompileError
from jitscope.graph import JitscopeError
from jitscope.passes.plan import PassChoice, make_plan, run_graph_passes
from jitscope.runtime import (
    RunOptions,
    compile_time_stages,
    predict,
    run,
    run_uncompiled,
    session_for,
)
from support import called_functions
from support.corpus import ROOT, Case
from support.running import counting_loop, marked, plan_of, program_of

NEGATE = marked("x = Placeholder(dtype=f32)\ny = Neg(x) !\nreturn y")


def sizes(*lengths):
    return program_of(NEGATE, *({"x": np.arange(length)} for length in lengths))


@pytest.fixture
def jax_compilations():
    run(sizes(1), plan_of())  # JAX is warmed up once in a process.
    events = []

    def listen(event, seconds, **details):
        if event.endswith("backend_compile_duration"):
            events.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield events
    jax.monitoring.unregister_event_duration_listener(listen)


@pytest.mark.parametrize(("policy", "compiles", "fallbacks"), [("strict", 14, 0), ("lazy", 11, 16)])
def test_the_count_is_what_jax_really_compiles(jax_compilations, policy, compiles, fallbacks):
    program = sizes(*(n for n in range(1, 15) for _ in range(2)), 1)
    result, predicted = (
        run(program, plan_of(), RunOptions(policy)),
        predict(program, plan_of(), policy),
    )
    assert result.compilations == len(jax_compilations) == predicted.compilations == compiles
    assert result.fallbacks == predicted.fallbacks == fallbacks
    np.testing.assert_equal(result.outputs, run_uncompiled(program).outputs)


def test_a_second_run_in_one_process_is_cold_again(jax_compilations):
    program = sizes(1, 2)
    assert [run(program, plan_of()).compilations for _ in range(2)] == [2, 2]
    assert len(jax_compilations) == 4


def test_a_session_keeps_its_cache():
    program = sizes(3)
    session = session_for(program, plan_of())
    steps = [session.step(program.workload.steps[0]) for _ in range(2)]
    assert [step.clusters["cluster_0"].actions for _, step in steps] == [{"compile": 1}, {"hit": 1}]
    assert steps[1][0][0].tolist() == [0, -1, -2]


@pytest.mark.parametrize(
    ("size", "passes", "strict", "lazy_fallbacks"),
    [
        (3, [], 6, 5),
        (3, ["increase-dynamism"], 1, 0),
        (-1, [], 6, 5),
        (-1, ["increase-dynamism"], 6, 5),
    ],
)
def test_the_slice_rewrite_helps_only_a_window_of_fixed_size(size, passes, strict, lazy_fallbacks):
    text = f"""
        x = Placeholder(dtype=f32)
        begin = Placeholder(dtype=i32)
        size = Const([{size}]) !
        y = Slice(x, begin, size) !
        return y
    """
    program = program_of(marked(text), *({"x": np.arange(8), "begin": [k]} for k in range(6)))
    lazy = predict(program, plan_of(*passes), "lazy")
    assert predict(program, plan_of(*passes)).compilations == strict
    assert (lazy.compilations, lazy.fallbacks) == (1, lazy_fallbacks)


def test_a_dead_cluster_is_not_called():
    program = program_of(marked(counting_loop("work = Neg(i) !")), {"n": 0}, {"n": 3})
    calls = [{k: c.actions for k, c in s.clusters.items()} for s in run(program, plan_of()).steps]
    assert calls == [{}, {"cluster_0": {"compile": 1, "hit": 2}}]


@pytest.mark.parametrize("caller", called_functions.CALLERS)
def test_only_the_body_of_a_partitioned_call_gets_clusters_of_its_own(caller):
    text, compilations = called_functions.CALLERS[caller]
    result = predict(program_of(text, *called_functions.FEEDS), make_plan(PassChoice()))
    assert result.compilations == compilations
    causes = [compilation.cause for step in result.steps[1:] for compilation in step.compiled]
    assert all((c.cluster, c.inputs) == ("work/cluster_0", ("x",)) for c in causes)


def test_signatures_are_reported_with_their_calls():
    uses = predict(sizes(2, 3, 2), plan_of()).signatures["cluster_0"]
    assert [(use.entries[0].shape, use.calls) for use in uses] == [((2,), 2), ((3,), 1)]


def test_a_prediction_skips_arithmetic_that_no_signature_needs():
    text = """
        n = Placeholder(dtype=i32)
        one = Const(1.0)
        size = Pack(n, n)
        x = Fill(size, one)
        product = MatMul(x, x)
        y = Neg(product) !
        return y
    """
    result = predict(program_of(marked(text), {"n": 10**6}, {"n": 10**7}), plan_of())
    assert result.steps[1].compiled[0].signature == ("product: f32[10000000,10000000]",)


def test_a_prediction_computes_a_long_chain_when_a_size_depends_on_it():
    chain = "\n".join(f"x{k + 1} = Neg(x{k})" for k in range(1500))
    text = f"x0 = Placeholder(dtype=f32)\n{chain}\nkept = Where(x1500)\ny = Neg(kept) !\nreturn y"
    result = predict(program_of(marked(text), {"x0": np.arange(100) % 2}), plan_of())
    assert result.steps[0].compiled[0].signature == ("kept: i64[50,1]",)


def test_a_prediction_refuses_what_a_run_would():
    program, plan = Case("const_while_variant").program, make_plan(PassChoice("jit-compile"))
    for start in (predict, run):
        with pytest.raises(CompileError, match="must be a compile-time constant"):
            start(program, plan)


def test_an_op_that_only_xla_has_gives_a_warning_outside_jit_compile():
    program = Case("dynamic_set_dimension_size").program
    assert "no kernel outside XLA" in predict(program, make_plan(PassChoice())).warnings[0]
    assert not predict(program, make_plan(PassChoice("jit-compile"))).warnings


def test_the_share_of_padding_is_reported():
    choice = PassChoice(passes=["bound-shapes"], settings={"bound-shapes.dims": "x:0=8"})
    program = program_of(NEGATE.replace("f32", "f32, shape=[?]"), {"x": [1, 2]}, {"x": range(8)})
    assert [step.padding_share for step in run(program, make_plan(choice)).steps] == [0.75, 0]


def test_padding_that_a_compile_time_pass_adds_is_reported_too():
    text = """
        mask = Placeholder(dtype=bool)
        kept = Where(mask) !
        y = Neg(kept) !
        return y
    """
    program = program_of(marked(text), {"mask": [1, 0, 0, 0]}, {"mask": [1, 1, 1, 1]})
    result = run(program, plan_of())
    np.testing.assert_equal(result.outputs, run_uncompiled(program).outputs)
    assert result.steps[0].padding_share > result.steps[1].padding_share == 0


def test_compile_time_stages_are_for_the_chosen_step():
    program, plan = sizes(2, 5), plan_of("prune")
    *_, last = run_graph_passes(program.graph, plan)
    stages = list(compile_time_stages(program, plan, last.after, 1))
    assert [stage.name for stage in stages] == [step.name for step in plan.compile_time_passes]
    assert stages[0].after["x"].attr("_output_shapes")[0].shape == (5,)
    with pytest.raises(JitscopeError, match=r"no step 2\. Choose from 0 to 1"):
        list(compile_time_stages(program, plan, last.after, 2))


def test_neither_a_prediction_nor_an_uncompiled_run_loads_jax():
    script = """
import sys
from support.running import *
from jitscope.runtime import predict
program = program_of(sys.argv[1], {"x": [1.0]})
assert predict(program, plan_of()).compilations == 1 and run_uncompiled(program).outputs
assert not {"jax", "dash", "pygraphviz"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script, NEGATE], cwd=ROOT / "tests", check=True)


def test_a_prediction_follows_a_cluster_that_reads_its_own_padding():
    text = """
        x = Placeholder(dtype=f32, shape=[4])
        n = Placeholder(dtype=i32, shape=[])
        axis = Const(0) !
        short = XlaSetDynamicDimensionSize(x, axis, n) !
        whole = XlaRemoveDynamicDimensionSize(short, axis) !
        y = Neg(whole, _XlaCluster="after")
        return y
    """
    program = program_of(marked(text), *({"x": np.ones(4), "n": n} for n in (1, 3)))
    assert predict(program, plan_of()).compilations == run(program, plan_of()).compilations == 2


def test_partitions_that_are_constant_can_be_stitched_back():
    text = """
        x = Placeholder(dtype=f32, shape=[3])
        parts = Placeholder(dtype=i32, shape=[3])
        rows = Const([0,1,2]) !
        places = DynamicPartition(rows, parts, num_partitions=2) !
        split = DynamicPartition(x, parts, num_partitions=2) !
        negated = Neg(split:1) !
        y = DynamicStitch(places, places:1, split, negated, N=2, T=f32) !
        return y
    """
    result = run(program_of(marked(text), {"x": [1, 2, 3], "parts": [1, 0, 1]}), plan_of())
    assert result.outputs["0/y:0"].tolist() == [-1, 2, -3]
