"""A document's key gives the document back on a server that has never seen it."""

import flask
import pytest

from jitscope.components import OPENS_PATHS
from jitscope.components.documents.recipes import Provenance, Recipe
from jitscope.components.documents.recordings import recorded_part
from jitscope.components.documents.registry import Documents
from jitscope.formats import Selection, load, load_any, read_feeds
from jitscope.formats.demos.catalog import find_demo
from jitscope.graph import JitscopeError
from jitscope.passes import PassChoice
from support.corpus import cases

CASE = cases("slice_window_int32")[0]


@pytest.fixture(autouse=True)
def private_server():
    app = flask.Flask(__name__)
    app.config[OPENS_PATHS] = True
    with app.app_context():
        yield


def test_a_file_comes_back_with_its_workload_passes_and_policy():
    selection = Selection(fetches=["position"], feeds=read_feeds(CASE.folder / "feeds.npz"))
    choice = PassChoice("fix", also=("keep-inputs",), settings={"cluster.min_cluster_size": 2})
    first = Documents().open(load(CASE.path), selection, choice, "lazy", str(CASE.path))
    again = Documents().get(first.key)
    assert (again.key, again.policy) == (first.key, "lazy")
    assert again.plan.wait().names == first.plan.wait().names
    assert again.plan.wait().options["cluster"].min_cluster_size == 2
    assert again.program.wait().output_names == ("position",)
    assert again.selection.feeds.keys() == selection.feeds.keys()


def test_changing_a_choice_and_back_gives_the_same_document():
    store = Documents()
    demo = store.get("demo:moving-window")
    assert store.revise(store.revise(demo, policy="lazy"), policy="strict") is demo


def test_a_file_that_is_opened_again_is_read_again(tmp_path):
    store, path = Documents(), tmp_path / "a.graph"
    for op in ("Neg", "Exp"):
        path.write_text(f"x = Const(1.0)\ny = {op}(x)")
        assert store.get(store.open(load(path), source=str(path)).key).model.graph["y"].op == op


def test_a_recordings_graph_comes_back_with_its_calls():
    folder = find_demo("watched-training").folder
    recording = load_any(folder)
    function = next(i.function.id for i in recording.occurrences if i.trace in recording.graphs)
    origin = Provenance.of(folder, function=function)
    first = Documents().open(*recorded_part(recording, origin), source=origin)
    again = Documents().get(first.key)
    assert len(again.program.wait().workload) == len(first.program.wait().workload) > 1


def test_what_is_gone_is_named(tmp_path):
    uploaded = Selection(feeds=dict(read_feeds(CASE.folder / "feeds.npz")))
    keys = {
        "This graph is no longer open": Documents().open(load(CASE.path)).key,
        "workload is no longer open": Documents()
        .open(CASE.model, uploaded, source=str(CASE.path))
        .key,
        "moved.pb": Recipe(Provenance.of(tmp_path / "moved.pb")).key,
        "no longer open": Recipe(Provenance.of(CASE.path)).key[:20],
    }
    for message, key in keys.items():
        with pytest.raises(JitscopeError, match=message):
            Documents().get(key)
