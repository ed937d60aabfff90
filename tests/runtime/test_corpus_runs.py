import pytest

from jitscope.passes.plan import PassChoice, make_plan
from jitscope.runtime import predict, run, run_uncompiled
from support.corpus import cases
from support.running import causes_of

COMPILED = cases("frames_v2_*", "frames_while_gradient", "frames_zero_trip", "dynamic_unique")


@pytest.mark.parametrize("case", cases(), ids=str)
def test_the_host_gives_tensorflows_outputs(case):
    case.check_outputs(run_uncompiled(case.program).outputs)


@pytest.mark.parametrize("case", cases(), ids=str)
def test_a_prediction_gives_tensorflows_count_and_a_cause_for_each_compilation(case):
    program = case.program
    result = predict(program, make_plan(PassChoice()))
    if case.info["tf_compilations"] is None:
        assert result.warnings
    else:
        assert result.compilations == case.info["tf_compilations"]
    for cause in causes_of(result):
        if cause.kind != "first":
            assert cause.path
            assert cause.inputs or cause.changes[0].movers
            assert set(cause.inputs) <= program.workload.varying


@pytest.mark.parametrize("case", COMPILED, ids=str)
def test_a_run_does_what_was_predicted(case):
    program, plan = case.program, make_plan(PassChoice())
    result, predicted = run(program, plan), predict(program, plan)
    case.check_outputs(result.outputs)
    assert causes_of(result) == causes_of(predicted)
    for ran, foreseen in zip(result.steps, predicted.steps, strict=True):
        assert [c.signature for c in ran.compiled] == [c.signature for c in foreseen.compiled]
