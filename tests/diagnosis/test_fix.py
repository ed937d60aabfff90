import dataclasses

import numpy as np
import pytest

from jitscope import runtime
from jitscope.diagnosis import exported, plan_with_notes, prove
from jitscope.diagnosis import proof as proof_module
from jitscope.diagnosis.proof import difference
from jitscope.formats import Selection, load, make_program, read_feeds
from jitscope.graph import JitscopeError
from jitscope.graph.validation import find_problems
from jitscope.passes import PassChoice, make_plan, run_graph_passes
from jitscope.passes.hosting.host import is_product
from jitscope.runtime import RunOptions
from support.corpus import FORMATS, Case, cases
from support.programs import program_of

FIX = PassChoice("fix")


def fixed(program):
    plan, notes = plan_with_notes(program, FIX)
    *_, last = run_graph_passes(program.graph, plan)
    return plan, last.after, notes


def products(result):
    return sum(count for op, count in result.compiled_ops.items() if is_product(op))


def test_the_corpus_needs_a_third_of_tensorflows_compilations_and_keeps_its_outputs():
    before = after = 0
    for case in (case for case in cases() if case.info["tf_compilations"]):
        program = case.program
        plan, graph, _ = fixed(program)
        predicted = runtime.predict(program, plan, graph=graph)
        count = predicted.compilations
        assert 0 < count <= case.info["tf_compilations"], case
        assert products(predicted) >= products(runtime.predict(program, make_plan(PassChoice())))
        graph = exported(program, graph)
        assert find_problems(graph) == [], case
        case.check_outputs(runtime.run_uncompiled(program.replace(graph=graph)).outputs)
        before, after = before + case.info["tf_compilations"], after + count
    assert after <= before / 3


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
    assert difference(found, runtime.run_uncompiled(unseen).outputs).agrees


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


def test_a_fix_whose_outputs_differ_is_not_offered(monkeypatch):
    def skewed(found, expected):
        return difference({key: value + 1 for key, value in found.items()}, expected)

    monkeypatch.setattr(proof_module, "difference", skewed)
    proof = prove(square_of([2], 4), PassChoice(), RunOptions())
    assert (proof.difference.differing, proof.graph) == (("0/y:0",), None)


@pytest.mark.parametrize(
    ("found", "expected", "error", "agrees"),
    [
        ([1.0, np.nan, np.inf], [1.0, np.nan, np.inf], 0, True),
        ([1000.25, 0.0], [1000.0, 0.0], 0.25, True),
        ([1.25], [1.0], 0.25, False),
        ([np.nan], [1.0], np.inf, False),
        ([1.0], [1.0, 1.0], np.inf, False),
        ([2**60 + 1], [2**60], 1, False),
    ],
)
def test_what_counts_as_a_difference(found, expected, error, agrees):
    def array(values):
        return np.array(values, np.float32 if isinstance(values[0], float) else np.int64)

    result = difference({"y": array(found)}, {"y": array(expected)})
    assert (result.max_error, result.agrees) == (error, agrees)


def test_a_saved_model_is_bounded_inside_its_signatures_call():
    folder = FORMATS / "keras_export"
    selection = Selection(signature="serve", feeds=read_feeds(folder / "feeds.npz"))
    proof = prove(make_program(load(folder / "model"), selection), PassChoice(), RunOptions())
    assert proof.difference.agrees
    assert proof.fixed.compilations == len(proof.graph.clusters) < proof.original.compilations


def test_an_export_runs_without_its_checkpoint():
    folder = FORMATS / "saved_model"
    program = make_program(
        load(folder / "model"), Selection(feeds=read_feeds(folder / "feeds.npz"))
    )
    alone = program.replace(graph=exported(program, fixed(program)[1]), variables={})
    result = runtime.run_uncompiled(alone)
    assert result.warnings == ()
    assert difference(result.outputs, runtime.run_uncompiled(program).outputs).agrees


def test_an_export_is_not_colocated_with_a_node_that_was_pruned():
    program = program_of("""
        x = Placeholder(dtype=f32)
        loss = Neg(x)
        gradient = Exp(x, _class=["loc:@loss", "loc:@x"])
        return gradient
    """)
    assert exported(program, fixed(program)[1])["gradient"].attr("_class") == ("loc:@x",)


def test_a_loop_that_needs_a_fed_size_is_lowered_so_that_the_size_can_be_bounded():
    program = Case("const_while_invariant").program
    plan, graph, notes = fixed(program)
    assert "lowered" in notes[0]
    assert runtime.predict(program, plan, graph=graph).compilations == 1


def test_a_conditional_is_not_lowered_if_that_would_leave_a_product_uncompiled():
    program = Case("const_if_branch").program
    plan, graph, _ = fixed(program)
    predicted, real = (go(program, plan, graph=graph) for go in (runtime.predict, runtime.run))
    assert (products(predicted), products(real)) == (1, 1)


def test_a_runs_total_includes_the_planning_whose_stages_it_reuses():
    program = Case("slice_window_minus_one").program
    plan, graph, _ = fixed(program)
    assert plan.planning_s > 0
    slow = dataclasses.replace(plan, planning_s=1e6)
    totals = [runtime.predict(program, slow, graph=given).total_s for given in (None, graph)]
    assert totals[0] > 1e6 > totals[1]
