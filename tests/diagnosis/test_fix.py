import dataclasses

import numpy as np
import pytest

from jitscope import runtime
from jitscope.diagnosis import exported, plan_with_notes, prove
from jitscope.diagnosis.export import encapsulated
from jitscope.diagnosis.proof import Reference
from jitscope.formats import Selection, load, make_program, read_feeds
from jitscope.graph import JitscopeError
from jitscope.graph.validation import find_problems
from jitscope.passes import PassChoice, make_plan, run_graph_passes
from jitscope.runtime import RunOptions
from support.corpus import FORMATS, Case, cases
from support.programs import program_of
from support.running import products

FIX = PassChoice("fix")
FIXED = [c for c in cases("const_*", "frames_while_*", "model_lstm") if c.info["tf_compilations"]]


def fixed(program):
    plan, notes = plan_with_notes(program, FIX)
    *_, last = run_graph_passes(program.graph, plan)
    return plan, last.after, notes


@pytest.mark.parametrize("case", FIXED, ids=str)
def test_a_fix_compiles_less_keeps_its_products_compiled_and_keeps_its_outputs(case):
    program = case.program
    plan, graph, _ = fixed(program)
    predicted = runtime.predict(program, plan, graph=graph)
    assert 0 < predicted.compilations <= max(1, case.info["tf_compilations"] / 2)
    assert products(predicted) >= products(runtime.predict(program, make_plan(PassChoice())))
    graph = encapsulated(exported(program, graph, plan))
    assert find_problems(graph) == []
    case.check_outputs(runtime.run_uncompiled(program.replace(graph=graph)).outputs)


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("dynamic_sequence_softmax", ["x=[1..9,1..70,4]"]),
        ("slice_tail_minus_one", ["x=[30..90,5]", "begin=[2]:0"]),
        ("slice_strided_window", ["i=[]:-40..40", "width=[]:0..45"]),
        ("slice_kv_cache", ["position=[]:3..19"]),
        ("const_tile_range_fill", ["n=[]:-2..40"]),
        ("slice_in_loop", ["chunks=[]:0..6", "hop=[]:0..7"]),
    ],
)
def test_a_fix_stays_right_on_inputs_that_its_workload_never_held(name, inputs):
    case = Case(name)
    plan, graph, _ = fixed(case.program)
    unseen = make_program(case.model, Selection(case.info["fetches"], inputs=inputs, steps=6))
    found = runtime.run(unseen, plan, graph=graph).outputs
    assert Reference(unseen).judge(found).agrees


def test_an_out_of_range_slice_still_fails_on_a_cache_hit():
    case = Case("slice_window_minus_one")
    plan, graph, _ = fixed(case.program)
    unseen = make_program(case.model, Selection(inputs=["position=[]:0|33"], steps=2))
    with pytest.raises(JitscopeError, match="begin 33 and size 8 do not fit axis 1"):
        runtime.run(unseen, plan, graph=graph)


def test_a_fed_permutation_is_left_alone_with_the_reason():
    *_, notes = fixed(Case("const_transpose_axes").program)
    assert any("left as it is" in note and "transpose" in note for note in notes)


def square_of(sizes, width):
    text = f"""
        x = Placeholder(dtype=f32, shape=[?,{width}])
        w = Const(f32[{width},{width}]{{0.01}})
        a = MatMul(x, w)
        b = Tanh(a)
        c = MatMul(b, w)
        y = Tanh(c)
    """
    return program_of(text, [{"x": np.zeros((size, width), np.float32)} for size in sizes])


def test_cheap_work_gets_one_bucket_and_costly_work_gets_several():
    sizes = [3, 4, 5, 6] * 5 + [990, 1000]

    def buckets(width):
        (bound,) = plan_with_notes(square_of(sizes, width), FIX)[0].options["bound-shapes"].bounds
        return bound.buckets.sizes

    assert buckets(4) == (1000,)
    assert buckets(1024) == (6, 1000)


def test_a_proof_measures_both_runs_and_offers_the_graph():
    proof = prove(Case("slice_tail_minus_one").program, PassChoice(), RunOptions())
    assert (proof.original.compilations, proof.fixed.compilations) == (10, 1)
    assert proof.difference.max_error < 1e-5
    assert proof.graph.clusters


def test_a_saved_model_is_bounded_inside_its_signatures_call():
    folder = FORMATS / "keras_export"
    selection = Selection(signature="serve", feeds=read_feeds(folder / "feeds.npz"))
    proof = prove(make_program(load(folder / "model"), selection), PassChoice(), RunOptions())
    assert proof.difference.agrees
    assert proof.fixed.compilations == len(proof.graph.clusters) < proof.original.compilations


@pytest.mark.parametrize("name", ["const_while_invariant", "const_if_branch"])
def test_a_fed_size_is_bounded_inside_a_loop_or_a_branch_that_stays_compiled(name):
    program = Case(name).program
    plan, graph, _ = fixed(program)
    assert all(node.cluster for node in graph if node.function_names)
    result = runtime.run(program, plan, graph=graph)
    assert (result.compilations, products(result)) == (1, 1)
    Case(name).check_outputs(result.outputs)


PERMUTED = """
    x = Placeholder(dtype=f32, shape=[2,2,2])
    order = Placeholder(dtype=i32, shape=[3])
    a = Tanh(x)
    b = Transpose(a, order)
    c = Sin(b)
    y = Cos(c)
"""
ORDERS = [[0, 1, 2], [2, 1, 0], [1, 0, 2]]


def test_with_no_gain_that_comes_first_then_what_blocks_it_and_the_original_is_kept():
    program = program_of(PERMUTED, [{"x": np.ones((2, 2, 2)), "order": x} for x in ORDERS])
    proof = prove(program, PassChoice(), RunOptions())
    assert not proof.gains
    assert proof.headline.startswith("No gain") and proof.choices[0].startswith("No gain")
    assert "recompiles 2 times: 'b' needs the value of 'order' as its perm" in proof.choices[1]
    assert proof.fixed.compilations == proof.original.compilations == 3
    assert proof.graph.nodes.keys() == program.graph.nodes.keys()


SMALL = """
    x = Placeholder(dtype=f32, shape=[?])
    axis = Const(0)
    y = Sum(x, axis)
"""


def test_a_small_function_stays_compiled_under_jit_compile():
    program = program_of(SMALL, [{"x": np.ones(n)} for n in (2, 3, 4)])
    proof = prove(program, PassChoice("jit-compile"), RunOptions())
    assert (proof.original.compilations, proof.fixed.compilations) == (3, 1)
    assert "Sum" in proof.fixed.compiled_ops


def test_a_graph_of_which_nothing_is_compiled_is_no_success():
    proof = prove(program_of(SMALL, [{"x": np.ones(2)}]), PassChoice(), RunOptions())
    assert not proof.gains
    assert "nothing in this graph is compiled" in proof.choices[0]


def test_a_branch_is_not_lowered_to_save_compilations_if_its_work_would_run_uncompiled():
    text = """
        x = Placeholder(dtype=f32, shape=[2,2,2])
        order = Placeholder(dtype=i32, shape=[3])
        a = Tanh(x)
        b = Sin(a)
        c = Cos(b)
        d = Exp(c)
        flag = Placeholder(dtype=bool, shape=[])
        w = StatelessIf(flag, d, order, then_branch=@turn, else_branch=@turn, Tout=[f32])
        return w
        function turn(y: f32, order: i32) -> (z: f32) {
            turned = Transpose(y, order)
            z = Sub(y, turned)
            return z
        }
    """
    steps = [{"x": np.ones((2, 2, 2)), "order": x, "flag": True} for x in ORDERS]
    program = program_of(text, steps)
    choice = PassChoice("fix", settings={"cluster.min_cluster_size": 9})
    plan, notes = plan_with_notes(program, choice)
    assert (plan.forecast.gains, plan.ready[-1].after["w"].cluster) == (False, "cluster_0")
    assert "only by leaving work uncompiled" in notes[-1]


EMBEDDING = """
    ids = Placeholder(dtype=i32, shape=[?,?])
    table = VarHandleOp(dtype=f32, shape=[9,4])
    first = StatefulPartitionedCall(ids, table, f=@embed, Tout=[f32], _XlaMustCompile=true)
    return first
    function embed(ids: i32, table: resource) -> (y: f32) {
        nine = Const(9)
        below = Less(ids, nine)
        axes = Const([0,1])
        holds = All(below, axes)
        check = Assert(holds, ids)
        rows = ResourceGather(table, ids, ^check, dtype=f32)
        y = Mean(rows, axes)
        return y
    }
"""


def test_padding_passes_a_compiled_call_an_assertion_and_a_variables_rows():
    steps = [{"ids": np.arange(2 * n).reshape(2, n) % 9} for n in (3, 5, 4, 7)]
    proof = prove(program_of(EMBEDDING, steps), PassChoice(), RunOptions())
    assert proof.difference.agrees
    assert (proof.original.compilations, proof.fixed.compilations) == (4, 1)


def test_a_compiled_call_is_strict_under_any_policy():
    program = program_of(EMBEDDING, [{"ids": np.zeros((1, n), np.int32)} for n in (1, 2, 3)])
    assert runtime.predict(program, make_plan(PassChoice()), "lazy").compilations == 3


def test_the_calls_of_one_compiled_function_count_once_against_a_fix():
    call = "StatefulPartitionedCall(ids, table, f=@embed, Tout=[f32], _XlaMustCompile=true)"
    text = EMBEDDING.replace("return first", f"b = {call}\nc = {call}\nreturn first, b, c")
    program = program_of(text, [{"ids": np.zeros((1, n), np.int32)} for n in (1, 2)])
    plan, *_ = fixed(program)
    assert (plan.forecast.before, plan.forecast.gains) == (2, False)


def test_a_bound_that_swells_is_not_taken():
    text = """
        x = Placeholder(dtype=f32, shape=[?,64])
        n = Placeholder(dtype=i32, shape=[])
        rest = Const(-1)
        shape = Pack(rest, n)
        a = Reshape(x, shape)
        b = MatMul(a, a, transpose_b=true)
        c = Tanh(b)
        y = Sin(c)
    """
    steps = [{"x": np.zeros((8 * n, 64), np.float32), "n": 512 * n} for n in (30, 40, 50)]
    plan, _, notes = fixed(program_of(text, steps))
    assert not plan.forecast.gains
    assert any("padding would take longer" in note for note in notes)


def test_a_runs_total_includes_the_planning_whose_stages_it_reuses():
    program = Case("slice_window_minus_one").program
    plan, graph, _ = fixed(program)
    assert plan.planning_s > 0
    slow = dataclasses.replace(plan, planning_s=1e6)
    totals = [runtime.predict(program, slow, graph=given).total_s for given in (None, graph)]
    assert totals[0] > 1e6 > totals[1]


SWAPPABLE = """
    x = Placeholder(dtype=f32, shape=[?])
    y = PartitionedCall(x, f=@layer)

    function layer(a: f32) -> (r: f32) [api_implements="lstm"] {
        checked = CheckNumerics(a, message="a")
        b = Tanh(checked)
        c = Maximum(b, checked)
        d = Sub(c, b)
        r = Mul(d, b)
        return r
    }
"""


def test_recompilations_that_remain_in_a_function_come_with_the_cause_and_the_way_out():
    program = program_of(SWAPPABLE, [{"x": np.ones(n)} for n in (2, 3, 4)])
    [reason] = prove(program, PassChoice(), RunOptions()).remaining
    assert reason.startswith("layer/cluster_0 still recompiles 2 times: the shape of 'checked'")
    assert "'layer', which is not inlined: TensorFlow may swap it" in reason
    assert reason.endswith("Pad the inputs to a few sizes before the call.")
