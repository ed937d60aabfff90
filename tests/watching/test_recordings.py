"""A stored recording of a TensorFlow program: reading it, explaining it and opening its graphs."""

import json
import os
import shutil

import pytest

import jitscope
from jitscope.components.documents.recordings import open_recording
from jitscope.components.documents.uploads import Upload, read_model
from jitscope.components.server.site import Home, create_site
from jitscope.diagnosis import explain, plan_passes
from jitscope.diagnosis.recording import recorded_program
from jitscope.formats import load, load_any, make_program
from jitscope.formats.demos.catalog import find_demo
from jitscope.formats.recording.records import HEADER_FILE
from jitscope.formats.source_code import code_around
from jitscope.graph import JitscopeError
from jitscope.graph.node import SourceLine
from jitscope.graph.wording import format_seconds
from jitscope.view import ViewState, render_svg
from jitscope.view.recording import render_recording

DEMO = "demo:watched-training"


@pytest.fixture
def folder(tmp_path):
    ignore = shutil.ignore_patterns("*.toml")
    return shutil.copytree(find_demo("watched-training").folder, tmp_path / "copy", ignore=ignore)


def journal_of(folder):
    return max(folder.glob("*.jsonl"), key=lambda path: path.stat().st_size)


def finding_of(kind):
    return next(finding for finding in jitscope.explain(DEMO).findings if finding.kind == kind)


def test_each_finding_names_its_function_argument_and_line():
    code, verdict = load_any(DEMO).code, jitscope.explain(DEMO)
    found = {f.kind: (f.function, f.inputs, code[f.source[:2]].strip()) for f in verdict.findings}
    assert found == {
        "shape": ("train_step", ("batch['tokens']",), "train_step(make_batch(length))"),
        "retrace": ("decay", ("rate",), "decay(0.01 / (epoch + 1))"),
        "value": ("next_token", ("filled",), "so_far = text[:, :filled]"),
        "new-function": (
            "loss_of",
            (),
            'print(f"epoch {epoch}: loss {validate(make_batch(16)):.3f}")',
        ),
    }
    assert sum(finding.compilations for finding in verdict.findings) == verdict.compilations - 4
    seconds = [finding.seconds for finding in verdict.findings]
    assert seconds == sorted(seconds, reverse=True)


def test_the_headline_names_the_tracing_that_the_findings_times_include():
    verdict = jitscope.explain(DEMO)
    assert verdict.headline.endswith(f"Tracing added {format_seconds(verdict.trace_s)}.")


@pytest.mark.parametrize("kind", ["shape", "value"])
def test_a_findings_graph_recompiles_in_the_stepper_as_the_program_did(kind):
    finding = finding_of(kind)
    function = finding.behind[0].occurrence.function.id
    model, selection, choice = recorded_program(load_any(DEMO), function)
    program = make_program(model, selection)
    verdict = explain(program, plan_passes(program, choice))
    assert verdict.compilations == finding.compilations + 1
    assert [(f.kind, f.source.file) for f in verdict.findings] == [(kind, "train.py")]
    assert "logits_of" in render_svg(model.graph, ViewState(grouping="source"))
    assert not any(value.any() for value in model.variables.values())


def test_a_graph_that_takes_only_some_of_the_calls_gets_no_all_clear():
    function = finding_of("retrace").behind[0].occurrence.function.id
    model, selection, choice = recorded_program(load_any(DEMO), function)
    program = make_program(model, selection)
    headline = explain(program, plan_passes(program, choice)).headline
    assert headline == "This graph takes 1 of the 4 signatures that decay got."


def test_each_step_of_the_lesson_points_at_a_part_of_the_page():
    recording = load_any(DEMO)
    page = render_recording(recording, jitscope.explain(DEMO), "/here", lesson=0)
    assert len(recording.lesson) >= 3
    assert [step.select for step in recording.lesson if f'id="{step.select}"' not in page] == []


def test_a_zipped_copy_with_windows_line_ends_and_a_cut_last_line_gives_the_same(folder):
    wanted, journal = jitscope.explain(folder).as_json(), journal_of(folder)
    journal.write_bytes(b"\xef\xbb\xbf" + journal.read_bytes().replace(b"\n", b"\r\n") + b'{"ti')
    archive = shutil.make_archive(folder.with_name("zipped"), "zip", folder.parent, folder.name)
    assert jitscope.explain(archive).as_json() == wanted


def test_a_recording_whose_recorder_was_killed_says_that_it_was_cut_off(folder):
    header = json.loads((folder / HEADER_FILE).read_text()) | {"ended": None, "status": None}
    (folder / HEADER_FILE).write_text(json.dumps(header))
    os.utime(folder / HEADER_FILE, (0, 0))
    verdict = jitscope.explain(folder)
    assert verdict.headline.startswith("The recording was cut off") and len(verdict.findings) == 4


def test_damage_a_later_version_and_use_as_a_graph_each_get_a_message(folder):
    with pytest.raises(JitscopeError, match="is a recording of a program, not a graph"):
        load(folder)
    with pytest.raises(JitscopeError, match="takes no workload"):
        jitscope.explain(folder, pipeline="fix")
    journal_of(folder).write_text('{"event": "process"}\n{"event": "trace"}\n')
    with pytest.raises(JitscopeError, match="jsonl, line 2, is damaged"):
        jitscope.explain(folder)
    (folder / HEADER_FILE).write_text('{"version": 2}')
    with pytest.raises(JitscopeError, match="later jitscope"):
        jitscope.explain(folder)


def test_names_and_code_stay_text_in_the_page(folder):
    journal = journal_of(folder)
    journal.write_text(journal.read_text().replace("train_step", "<b>step</b>"))
    page = render_recording(load_any(folder), jitscope.explain(folder))
    assert "&lt;b&gt;step" in page and "<b>" not in page and "<script" not in page


def test_code_comes_from_disk_only_where_that_is_allowed_and_only_from_python_files(tmp_path):
    for name in ("model.py", "notes.txt"):
        (tmp_path / name).write_text("    a\n    b\n")
    source = SourceLine(str(tmp_path / "model.py"), 2)
    assert code_around(source, {}, from_disk=True) == {1: "a", 2: "b"}
    assert code_around(source, {}, from_disk=False) == {}
    assert code_around(source._replace(line=3), {}, from_disk=True) == {}
    assert code_around(SourceLine(str(tmp_path / "notes.txt"), 2), {}, from_disk=True) == {}


def test_an_upload_outlives_its_files_and_the_server_leads_to_its_page(folder):
    uploads = [Upload(f"mine/{path.name}", path.read_bytes()) for path in folder.iterdir()]
    home = Home()
    home.redirect = open_recording(read_model(uploads))
    client = create_site(home, "127.0.0.1", local=True).test_client()
    assert "21 recompilations" in client.get("/", follow_redirects=True).text
    assert "attachment" in client.get(f"{home.redirect}/report").headers["Content-Disposition"]
    assert "no longer open" in client.get("/recording/forgotten").text
    assert "no graph of that function" in client.get(f"{home.redirect}/graph?function=x").text
