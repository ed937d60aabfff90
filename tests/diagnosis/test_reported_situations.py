"""The verdict on saved graphs of problems that people report, against what TensorFlow did."""

import json

import pytest

import jitscope
from jitscope.cli import main
from support.corpus import ROOT

FIELD = ROOT / "tests" / "data" / "field"
CASES = {path.parent.name: json.loads(path.read_text()) for path in FIELD.glob("*/case.json")}


def names_with(answer):
    return sorted(name for name, case in CASES.items() if answer in case.get("file", {}))


def call(function, name, **options):
    folder, case = FIELD / name, CASES[name]
    graph = folder / ("graph.pb" if (folder / "graph.pb").exists() else "saved_model")
    options = {"fetch": case["fetch"], "pipeline": case["pipeline"]} | options
    return function(graph, folder / "feeds.npz", **options)


def mentions(said, words):
    return any(word in str(said) for word in words)


@pytest.mark.parametrize("name", names_with("refused"))
def test_what_tensorflow_refuses_is_refused_by_explain_and_by_run(name):
    verdict = call(jitscope.explain, name)
    assert verdict.compiles is False
    assert mentions([x.message for x in verdict.findings], CASES[name]["file"]["refused"])
    assert all(finding.consumer and finding.advice.text for finding in verdict.findings)
    with pytest.raises(jitscope.JitscopeError, match="XLA cannot compile this"):
        call(jitscope.run, name)


@pytest.mark.parametrize("name", names_with("compilations"))
def test_what_tensorflow_compiles_is_counted(name):
    verdict, answer = call(jitscope.explain, name), CASES[name]["file"]
    assert (verdict.compiles, verdict.compilations) == (True, answer["compilations"])
    assert call(jitscope.run, name).compilations == answer["compilations"]
    assert {*answer.get("names", ())} <= {x for item in verdict.findings for x in item.inputs}


@pytest.mark.parametrize("name", names_with("warns"))
def test_what_tensorflow_does_in_silence_is_warned_of(name):
    assert mentions(call(jitscope.explain, name).warnings, CASES[name]["file"]["warns"])


def test_a_refusal_prints_its_json_and_exits_with_2(capsys):
    folder = FIELD / "string_argument"
    words = ["explain", f"{folder}/graph.pb", "--feeds", f"{folder}/feeds.npz", "--json"]
    with pytest.raises(SystemExit, match="2"):
        main([*words, "--pipeline", "jit-compile"])
    assert json.loads(capsys.readouterr().out)["compiles"] is False


def test_a_table_is_filled_by_the_init_op():
    result = call(jitscope.run, "lookup_table", passes=["prune"])
    assert all(value.any() for value in result.outputs.values())


def test_a_custom_op_is_passed_with_an_assumption_but_never_run():
    graph, options = FIELD.parent / "exports" / "custom_op_in_function.pb", {"steps": 2}
    assert "so it assumed" in " ".join(jitscope.explain(graph, **options).warnings)
    with pytest.raises(jitscope.JitscopeError, match="cannot be run"):
        jitscope.run(graph, **options)
