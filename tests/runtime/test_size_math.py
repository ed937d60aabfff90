"""Remembered size arithmetic must never give a stale answer."""

import numpy as np
import pytest

from jitscope.graph.text import parse
from jitscope.runtime import Session
from jitscope.runtime.size_math import size_nodes
from support.running import plan_of, program_of

GRAPH = """
x = Placeholder(dtype=f32)
two = Const(i32{2})
scale = PlaceholderWithDefault(two, shape=[])
shape = Shape(x)
doubled = Mul(shape, two)
scaled = Mul(shape, scale)
noise = RandomUniform(shape, dtype=f32)
return doubled, scaled, noise
"""


def session():
    return Session(program_of(GRAPH), plan_of("prune"))


def test_only_what_follows_from_shapes_and_constants_counts():
    assert size_nodes(parse(GRAPH)) == {"two", "shape", "doubled"}


def test_answers_follow_the_shape_past_the_number_that_is_kept():
    running = session()
    for length in [*range(100), *range(100)]:
        doubled, _, _ = running.step({"x": np.zeros(length, np.float32)})[0]
        assert doubled.tolist() == [2 * length]


def test_a_feed_that_is_changed_in_place_is_read_again():
    running, feeds = session(), {"x": np.zeros(3, np.float32), "scale": np.array(1, np.int32)}
    first = running.step(feeds)[0]
    feeds["scale"][()] = 5
    second = running.step(feeds)[0]
    assert (first[1].tolist(), second[1].tolist()) == ([3], [15])
    assert not np.array_equal(first[2], second[2])


def test_a_caller_cannot_change_a_remembered_answer():
    doubled, _, _ = session().step({"x": np.zeros(3, np.float32)})[0]
    with pytest.raises(ValueError, match="read-only"):
        doubled[0] = 0
