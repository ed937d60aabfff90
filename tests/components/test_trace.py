import pytest

from jitscope.components.documents.firings import flow, trace_of
from jitscope.components.documents.registry import documents
from jitscope.graph import TensorRef


@pytest.fixture(scope="module")
def firings():
    return trace_of(documents.get("demo:nested-loops"), 0).wait().firings


def until(firings, node, *iterations):
    wanted = (node, list(iterations))
    last = next(n for n, f in enumerate(firings) if (f.node, [i for _, i in f.frames]) == wanted)
    return firings[: last + 1]


def test_a_switch_has_one_live_side_and_one_dead(firings):
    going_on = flow(until(firings, "outer/Switch_i", 1), None)
    assert [going_on[TensorRef("outer/Switch_i", port)] for port in (0, 1)] == [None, "1"]
    leaving = flow(until(firings, "outer/Switch_i", 2), None)
    assert [leaving[TensorRef("outer/Switch_i", port)] for port in (0, 1)] == ["2", None]


def test_an_iteration_starts_with_only_what_was_handed_to_it(firings):
    edges = flow(until(firings, "outer/Merge_i", 1), None)
    assert edges[TensorRef("outer/Next_i")] == edges[TensorRef("outer/Merge_i")] == "1"
    assert edges[TensorRef("rounds")] == "2"
    assert TensorRef("outer/count") not in edges
