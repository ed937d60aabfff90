import json

import pytest

from jitscope.analysis.report import analyze
from jitscope.formats import load
from support.corpus import PUBLIC, cases, needs_public
from support.stages import three_passes


@pytest.mark.parametrize("case", cases(), ids=str)
def test_frames_and_constants_are_tensorflows(case):
    expected = case.read("facts.json") | {"nodes": case.info["nodes"], "problems": []}
    assert analyze(case.graph).as_json() == expected


@pytest.mark.parametrize("case", cases(), ids=str)
def test_clusters_and_rewrites_are_tensorflows(case):
    assert three_passes(case.graph) == case.read("passes/passes.json")


@needs_public
@pytest.mark.corpus
@pytest.mark.parametrize("facts", sorted((PUBLIC / "facts").glob("*.json")), ids=lambda p: p.stem)
def test_public_graphs_have_tensorflows_frames_and_constants(facts):
    expected = json.loads(facts.read_text())
    found = analyze(load(PUBLIC / facts.stem).graph).as_json()
    for key in expected.keys() & {"num_frames", "frames", "must_be_const"}:
        assert found[key] == expected[key]
    assert bool(found["problems"]) >= ("const_error" in expected)
