import pytest

from jitscope.diagnosis.proof import verify
from support.padded_graphs import STEPS, PaddedGraph, fixed

GRAPHS = [PaddedGraph(seed) for seed in range(2 * len(STEPS))]


@pytest.mark.parametrize("graph", GRAPHS, ids=str)
def test_a_fix_answers_and_refuses_as_its_original_does_outside_the_workload(graph):
    if (program := graph.program()) is None:
        pytest.skip("its steps do not fit each other")
    plan, export = fixed(program)
    assert 0 < plan.forecast.after <= plan.forecast.before
    verification, _ = verify(program, export, graph.unseen(20, with_nans=True))
    assert verification.difference.differing == ()


def test_few_graphs_are_skipped():
    assert sum(graph.program() is None for graph in GRAPHS) <= len(GRAPHS) / 5
