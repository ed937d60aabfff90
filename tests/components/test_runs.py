import dataclasses
import math

import pytest

from jitscope.components.documents.registry import documents
from jitscope.components.documents.uploads import Upload, read_model
from jitscope.components.jobs.runs import (
    AFTER,
    BEFORE,
    StepDone,
    measure,
    plans_to_measure,
    prove_fix,
)
from jitscope.components.panels import fix, node, run
from jitscope.components.panels.node import bounded
from jitscope.components.panels.run.tables import compilation_details, list_compilations
from jitscope.components.widgets.job_panel import progress
from jitscope.diagnosis import Difference
from jitscope.formats import Selection, load, read_feeds
from jitscope.passes import PassChoice, make_plan
from jitscope.runtime import RunOptions
from support.corpus import FORMATS
from support.panels import by_id, find_all, open_graph, settled, showing, text_of

ROWS = """
    x = Placeholder(dtype=f32, shape=[?,3])
    a = Tanh(x)
    b = Neg(a)
    c = Exp(b)
    axis = Const(0)
    total = Sum(c, axis)
    return total
"""
FILTERED = """
    x = Placeholder(dtype=f32, shape=[6])
    limit = Placeholder(dtype=i32, shape=[])
    places = Const([0,1,2,3,4,5])
    keep = Less(places, limit)
    kept = Where(keep)
    values = GatherNd(x, kept)
    return values
"""


def measured_for(document):
    reports = []
    plans, options = plans_to_measure(document.plan.wait()), RunOptions(inspect=True)
    return measure(document.program.wait(), plans, options, reports.append), reports


@pytest.fixture(scope="module")
def window():
    document = settled(documents.get("demo:moving-window"))
    return document, *measured_for(document)


@pytest.fixture(scope="module")
def padded():
    settings = {"bound-shapes.dims": "x:0=8"}
    return open_graph(ROWS, "x=f32[2|6,3]", also=["bound-shapes"], settings=settings)


@pytest.mark.parametrize(
    ("choice", "last_before"),
    [
        (PassChoice(), "cluster"),
        (PassChoice("fix"), "cluster"),
        (PassChoice("jit-compile", also=["dynamic-windows"]), "cluster-all"),
        (PassChoice("jit-compile"), None),
        (PassChoice(passes=["prune"]), None),
    ],
)
def test_the_run_before_the_rewrites_ends_with_the_clustering(choice, last_before):
    before = plans_to_measure(make_plan(choice)).get(BEFORE)
    assert (before and before.graph_passes[-1].name) == last_before


def test_ten_compilations_fall_to_one(window):
    document, measured, _ = window
    text = text_of(run.results(showing(document), measured))
    assert "10 before the rewrites 1 after the rewrites 10 steps on cpu" in text
    assert "padding" not in text
    assert not measured[AFTER].outputs


def test_progress_counts_up_run_by_run(window):
    document, _, reports = window
    assert reports[:2] == [StepDone(BEFORE, 1)] * 2
    text = text_of(progress(run.captions(document), 10, reports[:4]))
    assert "4 before the rewrites – after the rewrites 4 of 20 steps" in text


def test_a_compilation_shows_what_changed_its_cost_and_its_path(window):
    document, measured, _ = window
    compiled = list_compilations(measured)
    index = run.find_compilation(compiled, BEFORE, 3, "cluster_0")
    text = text_of(compilation_details(compiled, index))
    for part in ("i32[1] = [2] → i32[1] = [3]", "window as begin", "FLOPs", "Memory", "HloModule"):
        assert part in text
    place = run.place_of(document, compiled[index])
    assert place["highlight"] == ("position", "window")
    assert document.stage(place["stage"]).name == "cluster"


def test_a_hit_is_not_explained_by_another_call(window):
    compiled = list_compilations(window[1])
    assert run.find_compilation(compiled, AFTER, 7, "cluster_0") is None
    assert run.find_compilation(compiled, AFTER, 7, "another") is None


def test_the_share_of_padding_is_shown(padded):
    view = run.results(showing(padded), measured_for(padded)[0])
    first, second, *_ = by_id(view, "run-padding").figure.data[0].y
    assert 1 > first > second > 0
    assert "Work on padding, mean" in text_of(view)


def test_a_fix_is_offered_only_if_its_outputs_agree():
    document = open_graph(ROWS, "x=f32[2|3|4,3]", steps=3)
    proof = prove_fix(document.program.wait(), document.choice, RunOptions(), lambda _: None)
    view = fix.results(showing(document), proof)
    assert "3 original 1 fixed" in text_of(view)
    assert by_id(view, "fix-download") is not None

    failed = dataclasses.replace(proof, difference=Difference(math.inf, ("0/total:0",)), graph=None)
    view = fix.results(showing(document), failed)
    assert "The fix failed" in text_of(view)
    assert by_id(view, "fix-download") is None


def cells(view):
    return len(find_all(view, "real")), len(find_all(view, "padding"))


@pytest.mark.parametrize(("step", "rows"), [(0, 2), (1, 6)])
def test_a_bounded_tensor_is_drawn_for_the_chosen_step(padded, step, rows):
    view = node.node_view(showing(padded, "bound-shapes", step, selected="c"))
    assert "Output f32[<=8,3]" in text_of(view)
    assert f"[{rows},3] in a buffer of [8,3]" in text_of(view)
    assert cells(view) == (3 * rows, 3 * (8 - rows))


def test_a_size_that_depends_on_data_is_computed_from_the_steps_feeds():
    document = open_graph(FILTERED, "limit=i32[]:1|4", pipeline="jit-compile")
    at = showing(document, "pad-dynamic", step=1)
    drawn = (
        node.node_view(dataclasses.replace(at, view=at.view.replace(selected=name)))
        for name in at.stage.result.details
        if name in at.stage.after
    )
    assert {cells(view) for view in drawn} == {(4, 2)}


@pytest.mark.parametrize(
    ("real", "buffer", "expected"),
    [
        ((1,), (1000,), (1, 23)),
        ((999,), (1000,), (23, 1)),
        ((0,), (4,), (0, 4)),
        ((0,), (0,), (0, 0)),
    ],
)
def test_a_long_axis_is_scaled_without_hiding_either_part(real, buffer, expected):
    assert cells(bounded.cell_picture(real, buffer, [0])) == expected


def test_a_fix_that_gains_nothing_says_so_first():
    document = open_graph(ROWS, "x=f32[2,3]", steps=2)
    proof = prove_fix(document.program.wait(), document.choice, RunOptions(), lambda _: None)
    assert text_of(fix.results(showing(document), proof)).startswith("No gain")


def test_an_uploaded_saved_model_is_downloaded_as_one(tmp_path):
    folder = FORMATS / "keras_export"
    files = (path for path in (folder / "model").rglob("*") if path.is_file())
    model = read_model([Upload(str(p.relative_to(folder)), p.read_bytes()) for p in files])
    document = documents.open(model, Selection(feeds=read_feeds(folder / "feeds.npz")))
    proof = prove_fix(document.program.wait(), document.choice, RunOptions(), lambda _: None)
    content, name = fix.fixed_file(document, proof.graph)
    (tmp_path / name).write_bytes(content)
    again = load(tmp_path / "model-fixed.zip")
    assert again.signatures == model.signatures
    assert again.variables.keys() == model.variables.keys()
