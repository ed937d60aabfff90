"""A damaged graph is analysed, and either passes through a pipeline or gets a plain refusal."""

import random

import pytest

from jitscope.analysis.report import analyze
from jitscope.graph import JitscopeError, TensorRef
from jitscope.passes import PassChoice, make_plan, run_graph_passes
from support.corpus import Case

NAMES = ("frames_cond_in_loop", "frames_v2_nested_calls", "slice_in_loop", "const_while_variant")


def damaged(graph, rng):
    node, other = rng.choices(list(graph), k=2)
    stranger = TensorRef(other.name, rng.choice((0, 0, 1, 5)))
    inputs = list(node.inputs)
    inputs[rng.randrange(len(inputs) + 1) :] = [stranger]
    lost_attr = rng.sample(sorted(node.attrs), min(len(node.attrs), 1))
    changes = [
        node.replace(inputs=node.inputs[:-1]),
        node.replace(inputs=tuple(inputs)),
        node.replace(inputs=(stranger, *node.inputs[1:])),
        node.replace(controls=(other.name,)),
        node.replace(op=other.op),
        node.with_attrs(without=lost_attr),
        node.with_attrs(dict.fromkeys(lost_attr, "nonsense")),
    ]
    return (
        graph.edited(remove=[node.name])
        if rng.random() < 0.15
        else graph.edited([rng.choice(changes)])
    )


def with_damage(graph, rng):
    if not graph.functions or rng.random() < 0.5:
        return damaged(graph, rng)
    function = rng.choice(list(graph.functions.values()))
    return graph.with_functions([function.replace(body=damaged(function.body, rng))])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("pipeline", ["tensorflow", "jit-compile"])
def test_damage_is_never_blamed_on_a_pass(name, pipeline):
    sound, plan = Case(name).program.graph, make_plan(PassChoice(pipeline))
    for seed in range(40):
        graph = with_damage(sound, random.Random(seed))
        assert analyze(graph).nodes == len(graph)
        try:
            assert len(list(run_graph_passes(graph, plan))) == len(plan.graph_passes)
        except JitscopeError as error:
            assert "broke the graph" not in str(error), seed
