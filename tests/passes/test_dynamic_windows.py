import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jitscope import runtime
from jitscope.graph import JitscopeError
from jitscope.graph.text import parse
from jitscope.passes import PassChoice, make_plan, run_graph_passes
from support.programs import program_of, signatures

PASSES = ["cluster-all", "dynamic-windows"]
EIGHT = np.arange(8, dtype=np.float32)


def rewritten(text, passes=PASSES, **settings):
    plan = make_plan(PassChoice(passes=passes, settings=settings))
    return list(run_graph_passes(parse(text), plan))[-1]


def on_host(text, **feeds):
    program = program_of(text, [feeds])
    graph = rewritten(text).after
    return runtime.run_uncompiled(program.replace(graph=graph)).outputs["0/y:0"]


def strided(stride, masks=""):
    return f"""
        x = Placeholder(dtype=f32, shape=[?])
        begin = Placeholder(dtype=i64, shape=[1])
        end = Placeholder(dtype=i64, shape=[1])
        strides = Const(i64[1]{{{stride}}})
        doubled = AddV2(x, x)
        y = StridedSlice(doubled, begin, end, strides{masks})
        return y
    """


SLICE = """
    x = Placeholder(dtype=f32, shape=[?])
    begin = Placeholder(dtype=i32, shape=[1])
    size = Placeholder(dtype=i32, shape=[1])
    negated = Neg(x)
    y = Slice(negated, begin, size)
    return y
"""
PAD = """
    x = Placeholder(dtype=f32, shape=[?])
    paddings = Placeholder(dtype=i32, shape=[1,2])
    y = Pad(x, paddings)
    return y
"""
index = st.integers(-12, 12) | st.sampled_from([2**63 - 1, -(2**62)])


@given(index, index, st.sampled_from([-3, -2, -1, 1, 2, 3]), st.integers(0, 8), st.integers(0, 2))
def test_a_strided_slice_gives_what_python_gives(begin, end, stride, length, masked):
    masks = ["", ", begin_mask=1", ", end_mask=1"][masked]
    found = on_host(strided(stride, masks), x=EIGHT[:length], begin=[begin], end=[end])
    key = slice(None if masked == 1 else begin, None if masked == 2 else end, stride)
    assert found.tolist() == (2 * EIGHT[:length])[key].tolist()


def test_masks_for_a_shrunk_axis_a_new_axis_and_an_ellipsis_are_kept():
    text = """
        x = Placeholder(dtype=i32, shape=[2,3,4])
        begin = Placeholder(dtype=i32, shape=[4])
        end = Placeholder(dtype=i32, shape=[4])
        by = Const([1,1,1,-2])
        y = StridedSlice(x, begin, end, by, shrink_axis_mask=1, new_axis_mask=2, ellipsis_mask=4)
        return y
    """
    x = np.arange(24).reshape(2, 3, 4)
    found = on_host(text, x=x, begin=[1, 0, 0, 3], end=[2, 0, 0, 0])
    assert found.tolist() == [[[15, 13], [19, 17], [23, 21]]]


def test_windows_of_one_output_shape_share_a_signature():
    steps = [dict(x=EIGHT, begin=[b], end=[e]) for b, e in [(1, 6), (2, 7), (0, 6), (3, 100)]]
    assert signatures(program_of(strided(2), steps), ["cluster-all"]) == 4
    assert signatures(program_of(strided(2), steps), PASSES) == 1


def test_minus_one_and_an_explicit_size_share_a_signature():
    steps = [dict(x=EIGHT, begin=[b], size=[s]) for b, s in [(5, -1), (0, 3), (2, 3)]]
    assert signatures(program_of(SLICE, steps), PASSES) == 1
    assert on_host(SLICE, **steps[0]).tolist() == [-5, -6, -7]


def test_paddings_of_one_total_share_a_signature():
    steps = [dict(x=[1.0, 2.0, 3.0], paddings=[[low, 3 - low]]) for low in range(4)]
    assert signatures(program_of(PAD, steps), PASSES) == 1
    assert on_host(PAD, **steps[1]).tolist() == [0, 1, 2, 3, 0, 0]


@pytest.mark.parametrize(
    ("text", "feeds", "fault"),
    [
        (SLICE, dict(begin=[6], size=[3]), "begin 6 and size 3 do not fit axis 0, of size 8"),
        (SLICE, dict(begin=[-2], size=[3]), "begin -2 and size 3"),
        (SLICE, dict(begin=[9], size=[-1]), "begin 9 and size -1"),
        (PAD, dict(paddings=[[-1, 4]]), "must not be negative"),
        (strided(1, ", shrink_axis_mask=1"), dict(begin=[8], end=[9]), "index 8 is outside axis 0"),
    ],
)
def test_a_window_out_of_range_still_fails(text, feeds, fault):
    with pytest.raises(JitscopeError, match=f"'y'.*{fault}"):
        on_host(text, x=EIGHT, **feeds)


BEGIN_FROM_HEAVY_WORK = """
    x = Placeholder(dtype=f32, shape=[8,8])
    scores = MatMul(x, x)
    zero = Const(0)
    totals = Sum(scores, zero)
    best = ArgMax(totals, zero, output_type=i32)
    begin = Pack(best, zero)
    size = Const([1,-1])
    row = Slice(scores, begin, size)
    y = MatMul(row, x)
    return y
"""


def test_an_index_from_heavy_work_splits_the_cluster_and_keeps_the_work_compiled():
    graph = rewritten(BEGIN_FROM_HEAVY_WORK).after
    assert None not in (graph["scores"].cluster, graph["y"].cluster)
    assert graph["scores"].cluster != graph["y"].cluster
    steps = [{"x": np.random.default_rng(seed).normal(size=(8, 8))} for seed in range(4)]
    assert signatures(program_of(BEGIN_FROM_HEAVY_WORK, steps), PASSES) == 2


def test_without_splitting_such_a_window_is_declined():
    stage = rewritten(BEGIN_FROM_HEAVY_WORK, **{"dynamic-windows.split_clusters": "off"})
    assert not stage.changed
    assert "would need 'best:0'" in stage.result.reason_for("row")


def test_a_check_in_a_branch_not_taken_does_not_fail():
    text = """
        x = Placeholder(dtype=f32, shape=[8])
        begin = Placeholder(dtype=i32, shape=[1])
        taken = Placeholder(dtype=bool, shape=[])
        fork = Switch(x, taken)
        pivot = Identity(fork:1)
        size = Const([3], ^pivot)
        window = Slice(pivot, begin, size)
        a = Neg(window)
        b = Tanh(a)
        c = Square(b)
        y = Merge(fork, c)
        return y
    """
    graph = rewritten(text, ["cluster", "dynamic-windows"]).after
    assert graph.nodes_with_op("Assert")
    program = program_of(text, [dict(x=EIGHT, begin=[7], taken=False)]).replace(graph=graph)
    assert runtime.run_uncompiled(program).outputs["0/y:0"].tolist() == EIGHT.tolist()


def test_constant_windows_are_left_alone():
    stage = rewritten(SLICE.replace("Placeholder(dtype=i32, shape=[1])", "Const([2])"))
    assert not stage.changed
    assert stage.result.reason_for("y") == "its window depends on no fed value"
