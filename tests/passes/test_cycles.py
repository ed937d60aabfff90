"""The graph that clustering contracts, against networkx and against plain lists."""

import random

import networkx as nx
import pytest

from jitscope.passes.tensorflow.cluster.cycles import CycleGraph

SIZE = 90


def drop(items, item):
    items[items.index(item)] = items[-1]
    items.pop()


@pytest.mark.parametrize("fan_out", [5, 80], ids=["short list", "long list"])
def test_a_contracted_edge_gives_its_place_to_the_last_one(fan_out):
    cycles, expected = CycleGraph(SIZE), list(range(1, fan_out + 1))
    for target in expected * 2:
        assert cycles.insert(0, target)
    for target in random.Random(0).sample(expected, fan_out):
        assert cycles.contract(0, target) == 0
        drop(expected, target)
        assert cycles.successors(0) == expected


@pytest.mark.parametrize("seed", range(5))
def test_no_insertion_or_contraction_closes_a_cycle(seed):
    chance, cycles, model = random.Random(seed), CycleGraph(SIZE), nx.empty_graph(SIZE, nx.DiGraph)
    spokes = [(0, other) for other in range(1, 45)] + [(other, 1) for other in range(45, SIZE)]
    for source, target in spokes + [chance.sample(range(SIZE), 2) for _ in range(120)]:
        is_legal = not nx.has_path(model, target, source)
        assert cycles.insert(source, target) == is_legal
        if is_legal:
            model.add_edge(source, target)
    for _ in range(100):
        edge = chance.choice(sorted(model.edges))
        has_detour = nx.has_path(nx.restricted_view(model, [], [edge]), *edge)
        kept = cycles.contract(*edge)
        assert (kept is None) == has_detour
        if kept is not None:
            model = nx.contracted_nodes(model, kept, sum(edge) - kept, self_loops=False)
        assert all(sorted(cycles.successors(v)) == sorted(model[v]) for v in model)
