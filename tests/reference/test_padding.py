"""Padding rules, alone and in seeded chains, exported and run by plain TensorFlow."""

import numpy as np
import pytest

from jitscope.diagnosis import exported, save
from support.padded_graphs import STEPS, PaddedGraph, fixed
from support.padding_cases import CASES, assert_same
from support.running import program_of
from support.tensorflow import Calls

pytestmark = pytest.mark.reference

GRAPHS = [PaddedGraph(seed) for seed in range(len(STEPS))]


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    calls = Calls(tmp_path_factory.mktemp("rules"))
    for case in CASES:
        graph = exported(program_of(case.plain), case.bucketed.graph)
        save(graph, calls.add(case, graph.outputs, (feeds for feeds, _ in case.workload())))
    return calls.run()


@pytest.mark.parametrize("case", CASES, ids=str)
def test_tensorflow_compiles_a_padding_rule_once_and_gets_the_plain_result(rules, case):
    outputs, compilations = rules[case.name]
    for (feeds, want), got in zip(case.workload(), outputs, strict=True):
        if want is None:
            assert isinstance(got, str), feeds
        else:
            assert not isinstance(got, str), got
            assert_same(got, want, feeds)
    assert compilations == 1


def unseen_calls(graph):
    """Without NaNs, which XLA's own maximum passes over, and TensorFlow's does not."""
    return list(graph.unseen(12, with_nans=False).values())


@pytest.fixture(scope="module")
def chains(tmp_path_factory):
    calls = Calls(tmp_path_factory.mktemp("chains"))
    for graph in GRAPHS:
        if program := graph.program():
            for side, saved in (("original", program.graph), ("fix", fixed(program)[1])):
                save(saved, calls.add(f"{graph}-{side}", ["out:0"], unseen_calls(graph)))
    return calls.run()


@pytest.mark.parametrize("graph", GRAPHS, ids=str)
def test_a_fix_answers_and_refuses_as_its_original_does_outside_the_workload(chains, graph):
    if f"{graph}-fix" not in chains:
        pytest.skip("its steps do not fit each other")
    (wanted, _), (found, compilations) = (chains[f"{graph}-{s}"] for s in ("original", "fix"))
    assert compilations > 0
    for feeds, want, got in zip(unseen_calls(graph), wanted, found, strict=True):
        shown = {name: x.shape if x.dtype.kind == "f" else x.tolist() for name, x in feeds.items()}
        if any(not isinstance(side, str) and not side[0].size for side in (want, got)):
            continue  # Which checks a kernel makes of an empty tensor is up to that kernel.
        assert isinstance(got, str) == isinstance(want, str), (shown, want, got)
        if not isinstance(want, str):
            np.testing.assert_allclose(got[0], want[0], 1e-3, 2e-3, err_msg=str(shown), strict=True)


def test_few_chains_are_skipped(chains):
    assert sum(f"{graph}-fix" not in chains for graph in GRAPHS) <= len(GRAPHS) / 5
