"""The sweep over the number of splits, and the export of a converted graph."""

import cloudpickle
import numpy as np
import pytest

from jitscope import runtime
from jitscope.diagnosis import all_stages, exported, final_graph, split_for_step
from jitscope.diagnosis.sweep import sweep
from jitscope.formats import Selection, load, make_program
from jitscope.graph import JitscopeError, Workload
from jitscope.passes import PassChoice, make_plan
from support.corpus import Case


def plan_with(**knobs):
    settings = {f"space-to-batch.{name}": value for name, value in knobs.items()}
    return make_plan(PassChoice(also=["space-to-batch"], settings=settings))


def split_export(program, plan, step):
    graph = final_graph(program, all_stages(program, plan, step))
    return exported(program, split_for_step(program, plan, graph, step))


def test_a_sweep_compiles_the_plain_graph_and_each_split_and_keeps_the_other_knobs():
    program = make_program(load("demo:split-stopped"), Selection())
    # The worker gets a copy of the plan, and so of the pass.
    plan = cloudpickle.loads(
        cloudpickle.dumps(plan_with(enable_propagations_on_base_dilations=False))
    )
    measured = sweep(program, plan, [8, 64], seconds=0)
    found = [(point.splits, point.convolutions, point.work) for point in measured.points]
    assert found == [(1, 0, 1), (8, 1, pytest.approx(64 / 58)), (64, 0, 1)]
    assert all(point.difference.agrees and point.seconds > 0 for point in measured.points)


@pytest.mark.parametrize("step", [0, 2])
def test_an_export_takes_the_shapes_of_its_step_and_gives_its_outputs(step):
    program = Case("conv_backprop_input").program
    graph, feeds = split_export(program, plan_with(), step), program.workload.steps[step]
    assert graph["x"].attr("shape").shape == feeds["x"].shape
    assert graph["conv2d_transpose"].attr("padding") == "VALID"
    assert graph["conv2d_transpose/halo/ConcatV2"].cluster == graph["conv2d_transpose"].cluster
    one_step = program.replace(workload=Workload((feeds,)))
    (found,) = runtime.run_uncompiled(one_step.replace(graph=graph)).outputs.values()
    (expected,) = runtime.run_uncompiled(one_step).outputs.values()
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_an_export_that_would_split_nothing_says_why():
    with pytest.raises(JitscopeError, match=r"splits nothing for step 0.*longer than a piece"):
        split_export(Case("conv_same_chain").program, plan_with(number_of_splits=100), 0)
