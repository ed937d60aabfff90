import pytest

from jitscope.components.documents.registry import documents
from jitscope.components.panels import node, split
from jitscope.components.widgets.showing import TabContext
from jitscope.diagnosis import Difference
from jitscope.diagnosis.sweep import Sweep, SweepPoint
from jitscope.formats import load
from jitscope.graph import JitscopeError
from jitscope.passes.xla.space_to_batch.geometry import XlaWindow, starting_cut
from jitscope.view.charts.splits import stretches
from support.panels import by_id, open_graph, showing, text_of


def selected(document, name):
    return node.node_view(showing(document, "space-to-batch", selected=name, mode="after"))


def point(splits, seconds, convolutions=1):
    quartiles = (seconds - 0.1, seconds + 0.1)
    return SweepPoint(splits, seconds, quartiles, convolutions, 1.25, Difference(0, ()), None)


def test_the_figure_shows_each_pieces_own_cells_its_halo_and_its_padding():
    cut = starting_cut(XlaWindow(2, "width", length=7, output=7, taps=3, low=1, high=1), count=2)
    assert list(stretches(cut)) == [
        (0, "padding", range(-1, 0)),
        (0, "own cells", range(4)),
        (0, "halo", range(4, 6)),
        (1, "own cells", range(4, 7)),
        (1, "padding", range(7, 9)),
        (1, "padding", range(9, 11)),
    ]


@pytest.mark.parametrize("count", [4, 8])
def test_the_selected_convolutions_figure_follows_the_knobs(count):
    demo = documents.get("demo:split-chain")
    choice = demo.choice.overridden(None, None, (), {"space-to-batch.number_of_splits": count})
    panel = selected(documents.revise(demo, choice=choice), "edges")
    assert by_id(panel, "pieces-2").figure.data[0].y == tuple(range(count))
    assert f"N: batch 1 × {count} pieces" in text_of(panel)


def test_a_convolution_that_a_knob_stops_names_the_knob():
    panel = selected(documents.get("demo:split-stopped"), "up")
    assert "enable_propagations_on_base_dilations is off" in text_of(panel)
    assert by_id(panel, "pieces-2") is None


def test_showing_the_pass_adds_it_to_a_document_that_lacks_it():
    view = split.view_of_the_pass(TabContext(documents.open(load("demo:split-chain"))))
    stage = documents.get(view["document"]).stage(view["stage"], cluster=view["cluster"])
    assert stage.name == "space-to-batch" and stage.changed


def test_showing_the_pass_needs_a_cluster():
    document = open_graph("x = Placeholder(dtype=f32, shape=[])\nreturn x", "x=f32[]")
    with pytest.raises(JitscopeError, match="compiles no cluster"):
        split.view_of_the_pass(TabContext(document))


def test_the_download_is_the_converted_graph(tmp_path):
    content, name = split.converted_file(TabContext(documents.get("demo:split-chain")))
    (tmp_path / name).write_bytes(content)
    (compiled,) = load(tmp_path / name).graph.functions.values()
    assert "edges/halo/ConcatV2" in compiled.body


@pytest.mark.parametrize(
    ("measured", "verdict"),
    [
        (point(8, 1.3), "took 1.30 times the plain graph's time. Splits"),
        (point(8, 0.9), "took 0.90 times the plain graph's time. That is within the noise"),
        (point(8, 0.5, convolutions=0), "No convolution was split"),
    ],
)
def test_a_sweep_claims_only_what_it_measured(measured, verdict):
    sweep = Sweep("cpu:0", 5, (point(1, 1.0, convolutions=0), measured))
    assert verdict in text_of(split.results(None, sweep))
