"""Reproduces each figure of `docs/tensorflow.md`, with every graph of the corpus compiled."""

import functools

import pytest

import jitscope
from jitscope.analysis.report import analyze
from jitscope.passes import PassChoice, make_plan
from jitscope.runtime import predict
from support.corpus import PUBLIC, ROOT, cases, needs_public
from support.running import products
from support.stages import three_passes
from support.tensorflow import Calls

pytestmark = pytest.mark.corpus

PAGE = " ".join((ROOT / "docs" / "tensorflow.md").read_text().split())
ALL = cases()
RUNNABLE = [case for case in ALL if case.info["tf_compilations"] is not None]
ACCEPTED = [case for case in ALL if case.info["tf_jit_compile_compilations"] is not None]


def compilations(case, pipeline):
    """How often a run compiles, once JAX's own count and the outputs have been checked."""
    result, faults = case.measure(pipeline)
    assert faults == []
    return result.compilations


@functools.cache
def proof_of(case):
    return jitscope.fix(case.path, case.folder / "feeds.npz", fetch=case.info["fetches"])


@pytest.mark.parametrize("case", ALL, ids=str)
def test_frames_constants_clusters_and_rewrites(case):
    assert analyze(case.graph).as_json().items() >= case.read("facts.json").items()
    assert three_passes(case.graph) == case.read("passes/passes.json")


@pytest.mark.parametrize("case", ALL, ids=str)
def test_outputs_compilations_and_prediction_under_auto_clustering(case):
    count = compilations(case, "tensorflow")
    assert count == predict(case.program, make_plan(PassChoice())).compilations
    if case in RUNNABLE:
        assert count == case.info["tf_compilations"]


@pytest.mark.parametrize("case", ACCEPTED, ids=str)
def test_outputs_and_compilations_under_jit_compile(case):
    assert compilations(case, "jit-compile") == case.info["tf_jit_compile_compilations"]


@pytest.mark.parametrize("case", RUNNABLE, ids=str)
def test_a_fix_is_proved_and_keeps_compiled_what_was(case):
    proof = proof_of(case)
    assert proof.difference.agrees
    case.check_outputs(proof.fixed.outputs)
    assert 0 < proof.fixed.compilations <= case.info["tf_compilations"]
    assert products(proof.fixed) >= products(proof.original)


@pytest.mark.parametrize("settings", ["plain", "auto-jit", "grappler-off"])
def test_tensorflow_needs_as_many_compilations_for_each_export(settings, tmp_path):
    calls = Calls(tmp_path)
    for case in RUNNABLE:
        path = calls.add(case, case.info["fetches"], case.program.workload.steps)
        jitscope.save(proof_of(case).graph, path)
    answers = calls.run(settings)
    for case in RUNNABLE:
        steps, count = answers[case.name]
        assert count == proof_of(case).fixed.compilations, case
        case.check_outputs(
            {
                f"{step}/{name}": value
                for step, values in enumerate(steps)
                for name, value in zip(case.info["fetches"], values, strict=True)
            }
        )


def test_the_page_gives_these_figures():
    every, runnable, accepted = map(len, (ALL, RUNNABLE, ACCEPTED))
    before = sum(case.info["tf_compilations"] for case in RUNNABLE)
    after = sum(proof_of(case).fixed.compilations for case in RUNNABLE)
    figures = [
        f"must-be-const nodes | {every} of {every}",
        f"three passes | {every} of {every}",
        f"outputs under auto-clustering | {every} of {every}",
        f"{runnable} of the {runnable} that TensorFlow runs",
        f"{accepted} of the {accepted} that XLA accepts",
        f"predicted all {every} counts",
        f"the {before} compilations of those {runnable} graphs fall to {after},",
        f"the same {after} for the exported graphs",
    ]
    assert [figure for figure in figures if figure not in PAGE] == []


def test_the_page_names_each_graph_that_still_recompiles():
    for case in RUNNABLE:
        fixed = proof_of(case).fixed
        if fixed.compilations > len(fixed.signatures):
            assert f"`{case}` ({case.info['tf_compilations']} to {fixed.compilations})" in PAGE


@needs_public
def test_the_page_counts_the_published_graphs():
    """`tests/passes/test_recorded_answers.py` compares each of them."""
    count = len(list((PUBLIC / "facts").glob("*.json")))
    assert f"{count} of {count} graphs published by others" in PAGE
