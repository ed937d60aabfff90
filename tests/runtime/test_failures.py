import pytest

import jitscope
from jitscope.formats import Model, Selection, needed_inputs
from jitscope.formats.workloads.specs import default_spec
from jitscope.graph import JitscopeError
from jitscope.graph.text import parse
from support.corpus import FORMATS

QUEUE_TEXT = """
    queue = FIFOQueueV2(component_types=[f32,i64], shapes=[[4,2],[]])
    count = Const(3)
    batch = QueueDequeueManyV2(queue, count, component_types=[f32,i64])
    flat/shape = Const([3,8])
    flat = Reshape(batch, flat/shape)
    a = Tanh(flat)
    b = Mul(a, a)
    c = Add(a, b)
    out = Neg(c)
    labels = Neg(batch:1)
"""
QUEUE = parse(QUEUE_TEXT)


@pytest.mark.parametrize("call", [jitscope.explain, jitscope.run])
@pytest.mark.parametrize("pipeline", ["tensorflow", "fix", "jit-compile"])
def test_a_failing_step_names_itself_its_inputs_and_the_users_node(call, pipeline):
    with pytest.raises(JitscopeError) as raised:
        call("demo:moving-window", inputs=["position=[1]:1|2|500"], pipeline=pipeline)
    assert str(raised.value).startswith(
        "Step 2 fails, with 'position' = [500] and 'signal' of shape [16]. Node 'window' (Slice): "
    )
    assert raised.value.nodes == ("window",)


def test_a_made_up_shape_that_does_not_fit_is_no_obstacle_to_xla():
    verdict = jitscope.explain(parse(QUEUE_TEXT.replace(", shapes=[[4,2],[]]", "")))
    assert verdict.compiles is None
    assert "does not say what shape QueueDequeueManyV2 'batch' gives" in verdict.headline
    assert "with batch:0=float32[]:-1..1 and batch:1=int64[]:1" in verdict.warnings[0]


def test_a_queue_that_states_its_shapes_needs_no_guess():
    verdict = jitscope.explain(QUEUE)
    assert not verdict.findings
    assert "has the shape that the graph gives it" in verdict.warnings[0]


def test_the_inputs_that_are_offered_for_a_queue_run_the_graph():
    specs = list(map(default_spec, needed_inputs(Model("queue", "", QUEUE), Selection())))
    assert jitscope.explain(QUEUE, inputs=specs).compilations == 1
    assert jitscope.run(QUEUE, inputs=specs, steps=1).outputs["0/out:0"].shape == (3, 8)


def test_a_meta_graph_runs_without_its_saver():
    result = jitscope.run(FORMATS / "meta_graph" / "model.ckpt.meta", inputs=["x=[2,1,3]"], steps=1)
    assert list(result.outputs) == ["0/out:0"]
