import math

import numpy as np
import pytest

from jitscope.diagnosis import prove
from jitscope.diagnosis.proof import Reference, measuring, verify
from jitscope.diagnosis.proof.probes import probes
from jitscope.graph.text import parse
from jitscope.passes import PassChoice
from jitscope.runtime import RunOptions
from support.corpus import EXPORTS
from support.programs import program_of, rows

BATCHES = [{"x": rows(n)} for n in (3, 20, 50)]
MASKED = (EXPORTS / "masked_logits.graph").read_text()


def test_one_huge_value_does_not_hide_wrong_signs_beside_it():
    wrong = parse(MASKED.replace("Identity(b)", "Neg(b)"))
    verification, _ = verify(program_of(MASKED, BATCHES), wrong)
    assert "0/out:0" in verification.difference.differing


def test_an_error_of_a_thousandth_is_no_rounding():
    wrong = parse(MASKED.replace("10.0", "10.01"))
    assert not verify(program_of(MASKED, BATCHES), wrong)[0].difference.agrees


def test_a_result_that_is_all_rounding_error_agrees():
    steps = [{"x": 1 + rows(n)} for n in (300, 2000, 5000)]
    program = program_of((EXPORTS / "centred_sum.graph").read_text(), steps)
    proof = prove(program, PassChoice(), RunOptions())
    assert proof.gains and proof.difference.agrees and proof.difference.max_error > 1e-5
    reference = Reference(program)
    assert not reference.judge({"0/out:0": reference.outcome.outputs["0/out:0"] + 0.5}).agrees


@pytest.mark.parametrize(
    ("found", "expected", "error", "agrees"),
    [
        ([1.0, np.nan, np.inf], [1.0, np.nan, np.inf], 0, True),
        ([1 + 2.0**-23], [1.0], 2.0**-23, True),
        ([1000.0, 0.25], [1000.0, 0.0], 0.25, False),
        ([np.nan], [1.0], math.inf, False),
        ([1.0], [1.0, 1.0], math.inf, False),
        ([2**60 + 1], [2**60], 1, False),
    ],
)
def test_what_counts_as_a_difference(found, expected, error, agrees):
    name, dtype = ("f32", np.float32) if isinstance(found[0], float) else ("i64", np.int64)
    text = f"x = Placeholder(dtype={name}, shape=[?])\ny = Identity(x)"
    result = Reference(program_of(text, [{"x": expected}])).judge({"0/y:0": np.array(found, dtype)})
    assert (result.max_error, result.agrees) == (error, agrees)


def test_unseen_sizes_are_one_between_and_past_the_largest_and_equal_sizes_stay_equal():
    text = (
        "x = Placeholder(dtype=f32, shape=[?,4])\nn = Placeholder(dtype=i32, shape=[])\ny = Neg(x)"
    )
    program = program_of(text, [{"x": rows(n), "n": n} for n in (4, 20)])
    sizes = [(len(feeds["x"]), int(feeds["n"])) for feeds in probes(program).values()]
    assert sizes == [(1, 1), (12, 12), (21, 21)]


HEAD = """
    x = Placeholder(dtype=f32, shape=[?,4])
    begin = Const([0])
    end = Const([50])
    step = Const([1])
    y = BODY
    return y
"""


@pytest.mark.parametrize(
    ("original", "fix", "fault"),
    [
        ("Identity(x)", "StridedSlice(x, begin, end, step)", "x[51,4]/y:0"),
        ("Identity(x)", "GatherV2(x, end, begin)", "on which it fails"),
        ("StridedSlice(x, step, end, step, shrink_axis_mask=1)", "Neg(x)", "the original refuses"),
    ],
)
def test_a_fault_outside_the_workload_is_found(original, fix, fault):
    program = program_of(HEAD.replace("BODY", original), BATCHES)
    verification, _ = verify(program, parse(HEAD.replace("BODY", fix)))
    assert any(fault in item for item in verification.difference.differing)


def test_variables_are_compared_too():
    text = """
        x = Placeholder(dtype=f32, shape=[?,4])
        total = VarHandleOp(dtype=f32, shape=[4])
        axis = Const(0)
        s = Sum(x, axis)
        write = AssignAddVariableOp(total, s)
        y = Identity(x, ^write)
    """
    program = program_of(text, BATCHES)
    wrong = parse(text.replace("Sum", "Mean") + "return y")
    assert verify(program, wrong)[0].difference.differing == ("variable/total",)


def test_a_random_op_draws_alike_under_another_name():
    text = "shape = Const([5])\nNAME = RandomUniform(shape, dtype=f32)\ny = Neg(NAME)\nreturn y"
    program = program_of(text.replace("NAME", "draw"))
    assert verify(program, parse(text.replace("NAME", "call/draw")))[0].difference.agrees


def test_a_fix_whose_outputs_differ_is_not_offered(monkeypatch):
    wrong = parse(MASKED.replace("Identity(b)", "Neg(b)"))
    monkeypatch.setattr(measuring, "exported", lambda *_: wrong)
    proof = prove(program_of(MASKED, BATCHES), PassChoice("jit-compile"), RunOptions())
    assert proof.graph is None
    assert proof.headline.startswith("The fix differs from the original in '0/out:0'")


def test_the_original_of_a_fix_is_clustered_with_the_same_options():
    text = "x = Placeholder(dtype=f32, shape=[?,3])\na = Tanh(x)\nb = Neg(a)\nreturn b"
    batches = [{"x": np.ones((size, 3), np.float32)} for size in (1, 2, 3)]
    choice = PassChoice("fix", settings={"cluster.min_cluster_size": 2})
    assert prove(program_of(text, batches), choice, RunOptions()).original.compilations == 3
