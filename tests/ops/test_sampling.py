import numpy as np
import pytest

from jitscope.graph import DType
from jitscope.ops import OpContext, evaluate
from support.op_cases import array, case


def draw(op_case, op=None):
    return evaluate(op or OpContext(op_case.node), op_case.operands)[0]


def test_each_call_draws_anew():
    uniform = case("RandomUniform", [4], dtype=DType.FLOAT)
    host = OpContext(uniform.node)
    assert not np.array_equal(draw(uniform, host), draw(uniform, host))


def test_two_nodes_without_seeds_draw_different_values():
    uniform = case("RandomUniform", [4], dtype=DType.FLOAT)
    assert not np.array_equal(
        draw(uniform), draw(uniform, OpContext(uniform.node.replace(name="b")))
    )


def test_a_truncated_normal_stays_within_two_deviations():
    values = draw(case("TruncatedNormal", [100, 200], dtype=DType.FLOAT))
    assert (values.shape, values.dtype) == ((100, 200), np.float32)
    assert 1.99 < np.abs(values).max() <= 2
    assert (values.mean(), values.std()) == pytest.approx((0, 0.8796), abs=0.02)


def test_multinomial_samples_follow_the_logits():
    chances = [0.1, 0.6, 0.3]
    samples = draw(case("Multinomial", np.log(array([chances])), 20_000))
    assert np.bincount(samples[0]) / 20_000 == pytest.approx(chances, abs=0.02)


def test_a_shuffle_reorders_whole_rows():
    rows = np.arange(40, dtype=np.int32).reshape(20, 2)
    shuffled = draw(case("RandomShuffle", rows)).tolist()
    assert shuffled != rows.tolist()
    assert sorted(shuffled) == rows.tolist()


def test_a_bounded_normal_keeps_to_each_rows_range_even_far_out_in_a_tail():
    low, high = array([-1, 6, 30, -np.inf]), array([1, np.inf, 30.02, -50])
    values = draw(case("ParameterizedTruncatedNormal", [4, 20_000], 0.0, 1.0, low, high))
    assert ((low[:, None] <= values) & (values <= high[:, None])).all()
    assert values.mean(1) == pytest.approx([0, 6.158, 30.009, -50.02], abs=0.01)
    assert values[2:].std(1) == pytest.approx([0.0057, 0.02], rel=0.05)


def test_a_stochastic_cast_is_right_on_average():
    state = array([5], "u64"), array([1, 2], "u64"), 1
    values = draw(case("StochasticCastToInt", array([-1.25] * 20_000), *state, Tout=DType.INT32))
    assert (set(values), values.mean()) == ({-2, -1}, pytest.approx(-1.25, abs=0.02))
