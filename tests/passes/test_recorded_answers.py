import pytest

from jitscope.passes.analysis.report import analyze
from support.corpus import cases
from support.stages import three_passes


@pytest.mark.parametrize("case", cases(), ids=str)
def test_frames_and_constants_are_tensorflows(case):
    expected = case.read("facts.json") | {"nodes": case.info["nodes"], "problems": []}
    assert analyze(case.graph).as_json() == expected


@pytest.mark.parametrize("case", cases(), ids=str)
def test_clusters_and_rewrites_are_tensorflows(case):
    assert three_passes(case.graph) == case.read("passes/passes.json")
