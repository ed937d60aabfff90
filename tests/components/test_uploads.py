import base64

import pytest

from jitscope.components.application import create_app
from jitscope.components.documents.registry import documents
from jitscope.components.documents.uploads import Upload, read_model, read_workload
from jitscope.components.panels.opening import open_document, read_paths
from jitscope.formats import load
from jitscope.graph import JitscopeError
from jitscope.view.state import ViewState
from support.corpus import cases

CASE = cases("const_reshape_chain")[0]
GRAPH = Upload("my graph é.pbtxt", CASE.path.read_bytes())
FEEDS = Upload("Feeds.NPZ", (CASE.folder / "feeds.npz").read_bytes())


def test_an_upload_is_decoded_from_its_data_url():
    url = "data:application/octet-stream;base64," + base64.b64encode(b"\x00,\xff").decode()
    assert Upload.decode("a.pb", url).content == b"\x00,\xff"


def test_a_graph_and_its_workload_may_come_together():
    uploads = [FEEDS, GRAPH]
    document = open_document(ViewState(), read_model(uploads), read_workload(uploads), None)
    assert document.model.name == GRAPH.name
    assert document.model.graph.nodes == CASE.graph.nodes
    assert len(document.program.wait().workload) == len(CASE.program.workload)


def test_a_workload_alone_goes_to_the_open_graph():
    view = ViewState(documents.open(CASE.model).key)
    document = open_document(view, read_model([FEEDS]), read_workload([FEEDS]), None)
    assert document.model is CASE.model
    assert len(document.program.wait().workload) == len(CASE.program.workload)


def test_a_workload_needs_a_graph_that_it_fits():
    with pytest.raises(JitscopeError, match="only a workload"):
        open_document(ViewState(), None, FEEDS.feeds(), None)
    with pytest.raises(JitscopeError, match="feed"):
        open_document(ViewState(), load("demo:moving-window"), FEEDS.feeds(), None)


def test_two_workloads_are_ambiguous():
    with pytest.raises(JitscopeError, match="Choose one"):
        read_workload([FEEDS, Upload("other.npz", FEEDS.content)])


def test_a_bad_upload_gets_the_message_that_its_path_would(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cut = Upload("cut.pbtxt", GRAPH.content[:100])
    (tmp_path / cut.name).write_bytes(cut.content)
    with pytest.raises(JitscopeError) as by_path:
        load(cut.name)
    with pytest.raises(JitscopeError) as by_upload:
        read_model([cut])
    assert str(by_upload.value) == str(by_path.value)


@pytest.mark.parametrize("name", ["../a.pbtxt", "a/../../b.pbtxt", "", "a\0.pb", "x" * 300])
def test_a_name_that_cannot_be_stored_in_the_uploads_folder_is_refused(name):
    with pytest.raises(JitscopeError, match="Rename it"):
        read_model([Upload(name, GRAPH.content)])


def test_only_a_local_server_opens_its_own_files():
    with create_app(local=True).server.app_context():
        model, feeds = read_paths(str(CASE.path), str(CASE.folder / "feeds.npz"))
    assert (len(model.graph), feeds.keys()) == (len(CASE.graph), FEEDS.feeds().keys())
    with create_app(local=False).server.app_context():
        for paths in ((str(CASE.path), ""), ("", str(CASE.folder / "feeds.npz"))):
            with pytest.raises(JitscopeError, match="shared"):
                read_paths(*paths)
