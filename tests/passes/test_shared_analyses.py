"""A graph that only got other clusters takes its analyses from the one that it came from."""

import pytest

from jitscope.analysis.frames import infer_frames
from jitscope.analysis.must_be_const import inside_clusters, must_be_const
from jitscope.analysis.orders import post_order
from jitscope.analysis.shapes import infer_shapes
from jitscope.graph import Graph, TensorRef
from jitscope.graph.text import parse
from jitscope.passes import PassChoice, run_graph_passes
from jitscope.passes.plan import make_plan
from support.corpus import Case


def answers(graph):
    needs = must_be_const(graph)
    return (
        graph.order,
        post_order(graph),
        infer_frames(graph).stacks,
        {name: needs.path(name) for name in needs.nodes},
        set(must_be_const(graph, inside_clusters).nodes),
        [graph.consumers(name) for name in graph.nodes],
    )


@pytest.mark.parametrize("name", ["model_gru", "model_greedy_decoder", "const_if_branch"])
def test_shared_answers_equal_fresh_ones_in_every_stage(name):
    stages = list(run_graph_passes(Case(name).program.graph, make_plan(PassChoice())))
    (clustering,) = (stage for stage in stages if stage.name == "cluster")
    assert clustering.after is not clustering.before
    assert must_be_const(clustering.after) is must_be_const(clustering.before)
    for graph in (stage.after for stage in stages):
        assert answers(graph) == answers(Graph(dict(graph.nodes), functions=graph.functions))


def test_tensors_share_what_is_known_of_them_only_if_it_is_the_same():
    shapes = infer_shapes(
        parse("""
            x = Placeholder(dtype=f32, shape=[2,?])
            a = Neg(x)
            one = Const(1)
            two = Const(2)
            zero = Const(0.0)
            minus_zero = Const(-0.0)
        """)
    )
    assert shapes.outputs("a") is shapes.outputs("x")
    values = [str(shapes[TensorRef(name)].value) for name in ("one", "two", "zero", "minus_zero")]
    assert values == ["1", "2", "0.0", "-0.0"]
