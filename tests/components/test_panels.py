import dataclasses
from dataclasses import dataclass

import pytest

from jitscope.components.application import create_app
from jitscope.components.documents.outline import locate, outline
from jitscope.components.documents.registry import documents
from jitscope.components.panels import decisions, node, stepper, verdict, workload
from jitscope.components.panels.gallery import gallery
from jitscope.components.panels.node import records
from jitscope.components.widgets.option_controls import option_controls, with_option_values
from jitscope.formats import Model, Selection, load
from jitscope.formats.demos.catalog import list_demos
from jitscope.graph import JitscopeError
from jitscope.graph.text import parse
from jitscope.passes import Decision, PassChoice, PassResult, make_plan, registry
from jitscope.passes.options import describe_options, option
from support.panels import by_id, click, find_all, open_graph, settled, showing, text_of, walk

RESHAPE = """
    x = Placeholder(dtype=f32, shape=[?])
    shape = Placeholder(dtype=i32, shape=[2])
    y = Reshape(x, shape)
    a = Tanh(y)
    b = Neg(a)
    c = Exp(b)
    return c
"""
CALL = """
    x = Placeholder(dtype=f32, shape=[?])
    n = Placeholder(dtype=i32, shape=[1])
    call = PartitionedCall(x, n, f=@repeat)
    return call

    function repeat(values: f32, times: i32) -> (r: f32) {
      tiled = Tile(values, times)
      return tiled
    }
"""


@pytest.fixture(scope="module")
def window():
    return settled(documents.get("demo:moving-window"))


def test_the_verdict_says_what_the_rewrites_cured(window):
    view = verdict.verdict_view(window)
    assert "10 before the rewrites 1 after the rewrites" in text_of(view)
    (cured,) = find_all(view, "finding-cured")
    assert click(cured, "position")["focus_on"] == ["position", "window"]


def test_a_finding_has_advice_to_copy_and_shows_just_its_path():
    document = open_graph(RESHAPE, "x=f32[4]", "shape=i32[2]:2")
    assert not find_all(verdict.verdict_view(document), "finding")
    document = settled(documents.get("demo:size-minus-one"))
    finding = document.verdict.value.findings[0]
    card = find_all(verdict.verdict_view(document), "finding")[0]
    assert finding.advice.code in [getattr(item, "value", None) for item in walk(card)]
    patch = click(card, finding.message)
    assert (patch["focus"], patch["highlight"]) == ("path", list(finding.path))
    assert document.stage(patch["stage"]).name == "increase-dynamism"  # It made part of the path.


def test_nodes_that_lie_in_a_function_are_shown_in_its_body():
    document = open_graph(CALL, passes=[])
    assert locate(document, ["n", "call"]) == (0, [], ["n", "call"])
    assert locate(document, ["n", "times", "tiled"]) == (0, ["repeat"], ["times", "tiled"])


def test_without_a_workload_the_verdict_lists_risks_and_offers_the_editor():
    view = verdict.verdict_view(open_graph(RESHAPE))
    assert "Add a workload" in text_of(view)
    assert find_all(view, "finding")
    assert not find_all(view, "figures")


def test_the_verdict_waits_visibly():
    assert "Working out" in text_of(
        verdict.verdict_view(documents.open(load("demo:must-be-const")))
    )


def test_problems_and_notes_are_listed():
    view = verdict.verdict_view(open_graph("x = Const(1)\ny = Mystery(x)\nreturn y"))
    assert click(view, "is not an op")["highlight"] == ["y"]
    view = verdict.verdict_view(open_graph(RESHAPE, "shape=i32[2]:1"))
    assert "'x' was not described" in text_of(view)


def test_the_stepper_dims_the_passes_that_did_nothing(window):
    current = showing(window, "cluster").view.stage
    graph_rows, cluster_rows = stepper.stage_lists(outline(window, 0, None), current)
    dimmed = [text_of(row) for row in find_all(graph_rows, "stage-unchanged")]
    assert {"prune", "lower-control-flow", "frames"} <= set(dimmed)
    assert not any(text.startswith(("must-be-const", "increase-dynamism")) for text in dimmed)
    marked = [text_of(row) for row in graph_rows if getattr(row, "aria-current") == "step"]
    assert marked == ["cluster 1 cluster"]
    assert click(cluster_rows, "specialize") == {"stage": len(graph_rows)}


def test_extra_passes_are_those_that_the_pipeline_lacks(window):
    offered = stepper.offered_passes(window)
    assert "space-to-batch" in offered
    assert not {"cluster", "specialize"} & set(offered)


def test_clicking_a_decision_shows_its_nodes(window):
    at = showing(window, "increase-dynamism")
    rows = decisions.decision_list(at, decisions.decisions_of(at), page=1)
    patch = click(rows, "window")
    assert patch["mode"] == "diff"
    assert set(at.stage.added) <= set(patch["highlight"])
    at = showing(window, "cluster")
    rows = decisions.decision_list(at, decisions.decisions_of(at), page=1)
    assert click(rows, "cluster_0")["cluster"] == "cluster_0"


def test_thousands_of_decisions_are_paged_and_filtered_with_the_applied_first(add_pass):
    made = [
        Decision(f"n{i}", "because", applied=i % 1000 == 999, function="f") for i in range(3000)
    ]
    add_pass("mine", lambda graph, _: PassResult(graph, tuple(made)))
    at = showing(open_graph(RESHAPE, passes=["mine"]), "mine")
    found = decisions.decisions_of(at)
    rows = decisions.decision_list(at, found, page=1)
    assert len(find_all(rows, "decision")) == decisions.PAGE_SIZE
    assert text_of(rows).startswith("3 applied, 3 inside functions n999 in f because")
    assert "2,997 declined" in text_of(rows)
    assert click(rows, "n999")["functions"] == ["f"]
    assert [d.subject for d in decisions.matching(found, "N1999 applied")] == ["n1999"]


def test_a_comparison_lists_the_differences():
    other = open_graph(RESHAPE.replace("Neg(a)", "Neg(y)"))
    at = showing(open_graph(RESHAPE), against=0, against_document=other.key)
    assert [(d.subject, d.reason) for d in decisions.decisions_of(at)] == [("b", "x: y → a")]
    assert click(decisions.pass_summary(at), "Stop")["against"] is None


@dataclass(frozen=True)
class Knobs:
    enabled: bool = option(True, "Whether to.")
    splits: int = option(8, "How many.", minimum=2, maximum=64)
    label: str = option("", "What to call it.")


def test_any_pass_gets_controls_for_its_options(add_pass):
    add_pass("mine", lambda graph, _: PassResult(graph), options=Knobs)
    document = open_graph(RESHAPE, passes=["mine"], settings={"mine.splits": "4"})
    summary = decisions.pass_summary(showing(document, "mine"))
    values = [by_id(summary, {"pass": "mine", "option": o}).value for o in vars(Knobs())]
    assert values == ["true", 4, ""]


def test_a_control_sets_only_what_changed_and_a_bad_value_gets_the_range(add_pass):
    add_pass("mine", lambda graph, _: PassResult(graph), options=Knobs)
    choice = PassChoice(passes=["mine"])
    plan, values = make_plan(choice), {"enabled": "true", "splits": 8, "label": ""}
    assert with_option_values(choice, plan, "mine", values) is None
    changed = with_option_values(choice, plan, "mine", values | {"enabled": "false"})
    assert changed.settings == {"mine.enabled": "false"}
    with pytest.raises(JitscopeError, match="from 2 to 64"):
        with_option_values(choice, plan, "mine", values | {"splits": 1})


@pytest.mark.parametrize("name", sorted({n for p in registry.PIPELINES.values() for n in p}))
def test_untouched_controls_change_nothing(name):
    step, plan = registry.find_pass(name), make_plan(PassChoice())
    controls = [control.children for control in option_controls(step, plan)]
    assert len(controls) == len(describe_options(step))
    values = {control.id["option"]: control.value for control in controls}
    assert with_option_values(PassChoice(), plan, name, values) is None


def test_a_failed_pass_shows_its_message_beside_its_options(add_pass):
    def fail(graph, options):
        raise JitscopeError("Too many splits.", ["y"])

    add_pass("mine", fail, options=Knobs)
    at = showing(open_graph(RESHAPE, passes=["mine"]))
    summary = decisions.pass_summary(dataclasses.replace(at, view=at.view.replace(stage=1)))
    assert "Too many splits." in text_of(summary)
    assert click(summary, "Show on the graph")["highlight"] == ["y"]
    assert by_id(summary, {"pass": "mine", "option": "splits"}).value == 8


def test_the_node_panel_names_operands_with_the_chosen_steps_values(window):
    text = text_of(node.node_view(showing(window, "cluster", step=3, selected="window")))
    assert "Output f32[4]" in text
    assert "Cluster cluster_0" in text
    assert "begin position i32[1] = [3]" in text
    assert "Consumers as tensor row" in text
    assert "Changed by cluster" in text


def test_the_node_panel_marks_defaults_and_prints_constants(window):
    assert "transpose_a false default" in text_of(
        node.node_view(showing(window, selected="dense/MatMul"))
    )
    assert "Value [[-0.4, 0.4, 0.3]," in text_of(
        node.node_view(showing(window, selected="dense/kernel"))
    )


def test_a_huge_constant_is_not_expanded_to_be_shown():
    document = open_graph("k = Const(f32[100000,100000]{7})\nreturn k", passes=[])
    assert "f32[100000,100000]{7.0}" in text_of(node.node_view(showing(document, selected="k")))


def test_a_node_that_is_yet_to_be_added_has_only_its_history(window):
    name = showing(window, "increase-dynamism").stage.added[0]
    view = node.node_view(showing(window, selected=name))
    assert "not in the graph at this stage" in text_of(view)
    assert window.stage(click(view, "Added by")["stage"]).name == "increase-dynamism"


def test_a_node_in_a_loop_lists_its_frames_outermost_first():
    document = settled(documents.get("demo:nested-loops"))
    texts = (
        text_of(node.node_view(showing(document, selected=n))) for n in document.model.graph.nodes
    )
    assert any("Frames outer › inner" in text for text in texts)


def test_the_reason_for_a_constant_continues_into_the_called_function():
    document = open_graph(CALL, "x=f32[3]", "n=i32[1]:2")
    view = node.node_view(showing(document, selected="n"))
    assert "the 'multiples' operand of Tile 'tiled' in function 'repeat'" in text_of(view)
    assert click(view, "tiled") == {"selected": "tiled", "functions": ["repeat"]}


def test_a_body_opens_from_its_caller_with_the_callers_shapes():
    document = open_graph(CALL, "x=f32[3]", "n=i32[1]:2")
    opens = click(node.node_view(showing(document, selected="call")), "Open repeat")
    inside = showing(document, selected="tiled", functions=tuple(opens["functions"]))
    assert "Output f32[6]" in text_of(node.node_view(inside))


def test_a_broken_node_can_still_be_inspected():
    document = open_graph("y = Mystery(gone, ^lost, size=3)\nz = Neg(y:4)\nreturn z")
    text = text_of(node.node_view(showing(document, selected="y")))
    assert "input[0] gone" in text
    assert ":4 as x z" in text


def test_a_passs_record_is_drawn_by_its_type(add_pass, monkeypatch):
    monkeypatch.setitem(records.DRAWINGS, Knobs, lambda record, _: f"{record.splits} pieces")
    add_pass("mine", lambda graph, _: PassResult(graph, details={"y": Knobs(), "a": object()}))
    document = open_graph(RESHAPE, passes=["mine"])
    assert "8 pieces" in text_of(node.node_view(showing(document, "mine", selected="y")))
    assert "pieces" not in text_of(node.node_view(showing(document, "mine", selected="a")))


def test_the_workload_editor_is_filled_in_from_the_graph(window):
    assert workload.input_specs(open_graph(RESHAPE)) == ["x=float32[2]:-1..1", "shape=int32[2]:1"]
    assert workload.input_specs(window) == list(window.model.inputs)


def test_the_workload_editor_opens_on_a_selection_that_failed():
    model = Model("a", "text form", parse(RESHAPE))
    for selection in (Selection(fetches=["nowhere"]), Selection(inputs=["x=[["])):
        editor = workload.editor(settled(documents.open(model, selection)))
        assert by_id(editor, "workload-fetches").value == list(selection.fetches)


def test_the_editors_values_become_a_selection():
    form = {"signature": None, "fetches": ["b"], "source": "specs", "steps": 3, "seed": ""}
    made = workload.edited(Selection(feeds={}), form | {"inputs": " y=f32[2,2] \r\n\n"})
    assert made == Selection(("b",), inputs=("y=f32[2,2]",), steps=3)


def test_each_demo_has_a_card_whose_picture_is_served():
    cards = find_all(gallery(), "card")
    assert [card.id["demo"] for card in cards] == [demo.name for demo in list_demos()]
    client = create_app().server.test_client()
    timeline, picture = (client.get(card.children[0].src[1:]) for card in cards[:2])
    assert "train_step" in timeline.text
    assert picture.mimetype == "image/svg+xml"
    assert "cluster_0" in picture.text
    assert client.get("/demo-pictures/none.svg").status_code == 404
