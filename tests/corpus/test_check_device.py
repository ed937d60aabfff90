"""`tools/check_device.py`, on two small graphs."""

import json
import runpy

import pytest
from click.testing import CliRunner

from support.corpus import ROOT, Case

GRAPHS = "const_if_branch", "const_nested_calls"


def check_device(*arguments):
    command = runpy.run_path(str(ROOT / "tools" / "check_device.py"))["main"]
    return CliRunner(env={"COLUMNS": "100"}).invoke(command, arguments, catch_exceptions=False)


def test_the_table_has_a_row_for_each_graph():
    done = check_device(*GRAPHS)
    rows = [line.split() for line in done.stdout.splitlines() if line.startswith("const_")]
    counts = [str(Case(name).recorded_compilations()) for name in GRAPHS]
    assert [(row[1], row[2], row[-1]) for row in rows] == [(n, n, "agrees") for n in counts]
    assert done.exit_code == 0 and "2 of 2 graphs agree" in done.stdout


def test_other_outputs_and_another_count_are_each_a_fault(monkeypatch):
    shifted = {key: value + 1 for key, value in Case(GRAPHS[0]).expected.items()}
    monkeypatch.setattr(Case, "expected", shifted)
    monkeypatch.setattr(Case, "recorded_compilations", lambda *_: 99)
    done = check_device(GRAPHS[0], "--json")
    answer = json.loads(done.stdout)
    (row,) = answer["graphs"]
    assert (done.exit_code, answer["agrees"]) == (1, False)
    assert row["max_error"] == pytest.approx(1, abs=1e-3)
    assert [fault[:17] for fault in row["faults"]] == ["the counts differ", "the outputs diffe"]


@pytest.mark.parametrize("arguments", [["no_such_graph"], ["--device", "tpu:9"]])
def test_bad_input_ends_it_before_any_run(arguments):
    done = check_device(*arguments)
    assert (done.exit_code, done.stdout) == (2, "") and done.stderr.startswith("error: ")
