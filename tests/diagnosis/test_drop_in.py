"""What `stabilize` does to a graph, and how it chooses buckets. None of this needs TensorFlow."""

import numpy as np
import pytest

from jitscope.api.stabilizing.history import CallSignature, History
from jitscope.diagnosis.fix.drop_in import DropIn, Variation, prepared
from jitscope.diagnosis.fix.learning import BucketLearner, first_buckets
from jitscope.graph import JitscopeError
from jitscope.graph.text import parse
from jitscope.passes.fix.bound_shapes import Buckets
from support.running import evaluate_graph

STEP = """
    x = Placeholder(dtype=f32, shape=[?,?])
    y = Placeholder(dtype=f32, shape=[?,?])
    error = SquaredDifference(x, y)
    axes = Const([0,1])
    loss = Mean(error, axes)
    return loss, error
"""
ROWS = [("x", 0), ("y", 0)]


def drop_in(text, groups):
    graph = prepared(parse(text), dict.fromkeys("xy", (None, 2)))
    return DropIn(graph, Variation(groups, {}))


def call(padded, buckets, **feeds):
    tables = dict(zip(padded.table_types, padded.tables(buckets), strict=True))
    return evaluate_graph(padded.graph, **feeds, **tables)


def rows(count):
    return np.arange(2 * count, dtype=np.float32).reshape(count, 2)


def test_one_graph_takes_whatever_buckets_it_is_fed():
    padded = drop_in(STEP, [ROWS]).padded([Buckets()])
    for buckets in (Buckets((3,)), Buckets((4, 5, 9))):
        loss, error = call(padded, [buckets], x=rows(5), y=2 * rows(5))
        np.testing.assert_allclose(error, rows(5) ** 2, strict=True)
        assert loss == pytest.approx(np.mean(rows(5) ** 2))
    real, cells = padded.cells((5,), (10,))
    assert (real, cells) == (11, 21)


@pytest.mark.parametrize("groups", [[ROWS], [ROWS[:1], ROWS[1:]]])
def test_sizes_that_do_not_fit_fail_before_the_compiled_function_runs(groups):
    buckets = [Buckets()] * len(groups)
    padded = drop_in(STEP, groups).padded(buckets)
    with pytest.raises(JitscopeError) as caught:
        call(padded, buckets, x=rows(2), y=rows(3))
    assert caught.value.nodes[0] in padded.graph
    assert caught.value.nodes[0] not in padded.late_nodes


def test_a_size_that_the_host_works_out_is_measured_and_bounded():
    text = """
        x = Placeholder(dtype=f32, shape=[6,2])
        lengths = Placeholder(dtype=i32, shape=[3])
        zero = Const(0)
        one = Const(1)
        longest = Max(lengths, zero)
        places = Range(zero, longest, one)
        taken = GatherV2(x, places, zero)
        mean = Mean(taken, zero)
        return mean
    """
    found = DropIn(parse(text), Variation([], {"lengths": None}))
    lengths = np.int32([1, 3, 2])
    assert evaluate_graph(found.front, lengths=lengths) == [3]
    (mean,) = call(found.padded([Buckets()]), [Buckets((8,))], x=rows(6), lengths=lengths)
    np.testing.assert_allclose(mean, rows(3).mean(0))


def test_one_op_without_a_rule_stops_all_padding_and_is_named():
    text = STEP.replace("SquaredDifference(x, y)", "Cholesky(x)")
    with pytest.raises(JitscopeError, match="no padding rule for Cholesky") as caught:
        drop_in(text, [ROWS]).padded([Buckets()])
    assert caught.value.nodes == ("error",)


def learner(given=False):
    return BucketLearner([first_buckets([9, 60], False)], [given], lambda s: s[0] / 1000, 1.0)


def test_a_bucket_is_added_only_once_it_would_have_paid_for_its_compilation():
    short = learner()
    buckets = [short.admit((size,)) for size in [9, 10, 60] * 100]
    assert set(buckets[:27]) == {(64,)}
    assert buckets[-3:] == [(10,), (10,), (64,)]
    assert short.compiled == {(10,), (64,)}
    assert short.admit((65,)) == (128,)


def test_padding_that_is_a_small_share_or_was_asked_for_stays():
    for own, size in ((learner(), 60), (learner(given=True), 9)):
        assert {own.admit((size,)) for _ in range(2000)} == {(64,)}


def test_buckets_stay_few_however_many_sizes_come():
    own, random = learner(), np.random.default_rng(0)
    for size in random.integers(1, 512, 5000).tolist():
        assert own.admit((size,)) >= (size,)
    assert 4 < len(own.compiled) < 25


def test_examples_give_their_own_sizes_as_buckets():
    assert first_buckets([9, 13, 50, 60], True) == Buckets((13, 60))


def test_a_pattern_leaves_open_only_what_has_varied():
    def signature(n, m, k, size):
        return CallSignature(((n, 3), (m,), (k,), (2,)), ((), (), (), (size, 7)))

    pattern = History(dict.fromkeys([signature(2, 2, 5, 1), signature(4, 4, 6, 2)])).pattern()
    assert pattern.groups == (((0, 0), (1, 0)), ((2, 0),))
    assert pattern.values[3] == (None, 7)
    assert pattern.fits(signature(9, 9, 1, 5))
    assert not pattern.fits(signature(9, 8, 1, 5))
    assert not pattern.fits(signature(None, None, 1, 5))
    assert not History({signature(2, 2, 5, 1): None}).pattern().varies
