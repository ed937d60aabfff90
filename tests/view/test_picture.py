import dataclasses
import re
from xml.etree import ElementTree

import pytest

from jitscope.graph import Graph, JitscopeError, Node, TensorRef
from jitscope.graph.text import parse
from jitscope.runtime.results import ClusterStep, RunResult, StepResult
from jitscope.view import Subject, ViewState, render_svg
from support.corpus import ROOT, Case

WINDOW = parse("""
    x = Placeholder(dtype=f32, shape=[8])
    at = Placeholder(dtype=i32, shape=[1])
    box/twice = AddV2(at, at, _XlaCluster="hot")
    box/begin = Neg(box/twice, _XlaCluster="hot")
    box/size = Const([2])
    box/cut = Slice(x, box/begin, box/size, _XlaCluster="hot")
    y = Abs(box/cut, _XlaCluster="cold")
""")


def picture(source, **view):
    return ElementTree.fromstring(render_svg(source, ViewState(**view)))


def having(svg, css, key="data-node"):
    """The names of the elements that have all these classes."""
    matching = (e for e in svg.iter() if {*css.split()} <= {*e.get("class", "").split()})
    return [element.get(key) for element in matching]


def words(element):
    return ["".join(text.itertext()) for text in element.findall(".//{*}text")]


def card(svg, name):
    return next(e for e in svg.iter() if name in (e.get("data-node"), e.get("data-group")))


def test_a_card_shows_its_op_name_type_and_constant_operands():
    assert words(card(picture(WINDOW), "box/cut")) == ["Slicecut", "f32[2]", "size", "[2]"]


def test_names_stay_text():
    name = '"><script>alert(1)</script>&]]>'
    nodes = [Node(f"{name}/{index}", name, attrs={"_XlaCluster": name}) for index in range(3)]
    svg = picture(Graph.of([*nodes, Node("bell\x07\udc80", "NoOp", controls=(nodes[0].name,))]))
    assert not svg.findall(".//{*}script")
    assert card(svg, f"{name}/1").find("{*}title").text.startswith(f"{name}/1")


def test_a_broken_graph_is_drawn():
    nodes = [
        Node("a", "Neg", (TensorRef("b"), TensorRef("absent"))),
        Node("b", "Mystery", (TensorRef("a", 3), TensorRef("b"))),
        Node("c", "Const", (TensorRef("d"),)),
        Node("d", "Const", (TensorRef("c"),)),
        Node("e", "Exit"),
    ]
    assert having(picture(Graph.of(nodes)), "card") == ["a", "b", "c", "d", "e"]
    assert having(picture(Graph({})), "card") == []


def test_before_after_and_diff_share_one_layout():
    after = WINDOW.edited([Node("z", "Neg", (TensorRef("box/cut"),))], remove=["y"])
    subject = Subject(WINDOW, after)
    svgs = [picture(subject, mode=mode) for mode in ("before", "after", "diff")]
    assert len({tuple(having(svg, "card", "transform")) for svg in svgs}) == 1
    assert (having(svgs[2], "card added"), having(svgs[2], "card removed")) == (["z"], ["y"])
    assert "y" not in having(picture(subject, mode="after", compact=True), "card")


def test_side_by_side_each_picture_is_under_its_label():
    svg = picture(Subject(WINDOW, WINDOW.edited(remove=["y"])), mode="split")
    panes = {pane.get("class"): words(pane)[0] for pane in svg.findall("{*}g")}
    assert panes == {"mode-before": "Before", "mode-after": "After"}
    assert float(svg.get("height")) > float(svg.find(".//{*}svg").get("height"))
    assert not having(picture(WINDOW), "pane-label")


def test_joining_a_cluster_is_a_new_box_and_leaving_one_is_a_change():
    bare = Graph.of(node.with_cluster(None) for node in WINDOW)
    joined, left = picture(Subject(bare, WINDOW)), picture(Subject(WINDOW, bare))
    assert having(joined, "card changed") == []
    assert sorted(having(joined, "box new", "data-cluster")) == ["cold", "hot"]
    assert "left cold" in words(card(left, "y"))


def test_a_renamed_node_has_one_card_when_two_files_are_compared():
    text = "x = Placeholder(dtype=f32)\n{0} = Neg(x)\ny = Abs({0})"
    svg = picture(Subject(parse(text.format("old")), parse(text.format("new")), by_structure=True))
    assert having(svg, "card") == ["x", "new", "y"]


def test_selecting_a_must_be_const_node_lights_the_path_to_the_operand():
    svg = picture(WINDOW, overlay="must-be-const", selected="box/twice")
    assert having(svg, "card const") == ["at", "box/twice", "box/begin"]
    assert having(svg, "row const") == ["box/size"]
    assert having(svg, "card lit") == ["box/twice", "box/begin", "box/cut"]
    assert len(having(svg, "edge lit")) == 2


def test_a_folded_group_counts_its_changes_constants_and_compilations():
    after = WINDOW.edited([WINDOW["box/begin"].replace(op="Abs")])
    calls = {"hot": ClusterStep({"compile": 7}), "cold": ClusterStep({"compile": 1})}
    subject = Subject(WINDOW, after, run=RunResult("cpu", (StepResult(calls, ()),)))
    svg = picture(subject, closed=("cluster:hot",), overlay="compilations")
    assert words(card(svg, "cluster:hot"))[-3:] == ["~1", "◆ 3", "7 compilations"]
    assert having(svg, "folded heat-4", "data-cluster") == ["hot"]
    assert having(svg, "box heat-0", "data-cluster") == ["cold"]


def test_a_tag_of_a_pass_is_written_on_its_tinted_card():
    svg = picture(Subject.of(WINDOW).replace(tags={"y": "batch 8"}))
    assert having(svg, "card tagged") == ["y"]
    assert "batch 8" in words(card(svg, "y"))


def test_a_body_is_drawn_with_its_callers_shapes_and_compared_with_what_the_caller_ran_before():
    text = """
        x = Placeholder(dtype=f32, shape=[3])
        y = PartitionedCall(x, f=@{name})

        function {name}(a: f32) -> (r: f32) {{
          r = {op}(a)
          return r
        }}
    """
    subject = Subject(
        parse(text.format(name="f", op="Neg")), parse(text.format(name="g", op="Abs"))
    )
    assert having(picture(subject), "call", "data-function") == ["g"]
    body = picture(subject, functions=("g", "absent"))
    assert having(body, "card changed") == ["r"]
    assert words(card(body, "r"))[:2] == ["Absr", "f32[3]"]


@pytest.mark.parametrize("case", ["frames_while_gradient", "model_mobilenet_v2", "const_if_branch"])
def test_with_every_group_open_each_node_of_a_real_graph_is_in_the_picture(case):
    graph, opened = Case(case).graph, ()
    while folded := having(svg := picture(graph, opened=opened), "folded", "data-group"):
        opened += tuple(folded)
    drawn = {element.get("data-node") for element in svg.iter()}
    assert {graph[name].op for name in graph.nodes.keys() - drawn} <= {"Const"}


def test_the_script_has_the_same_view_state():
    script = (ROOT / "assets" / "canvas" / "state.js").read_text("utf-8")
    defaults = script.partition("Object.freeze({")[2].partition("})")[0]
    assert re.findall(r"(\w+):", defaults) == [f.name for f in dataclasses.fields(ViewState)]


@pytest.mark.parametrize("fields", [{"mode": "sideways"}, {"stage": "two"}, {"opened": [1]}])
def test_a_mistyped_address_names_the_field(fields):
    with pytest.raises(JitscopeError, match=f"for '{next(iter(fields))}'"):
        ViewState.from_json(fields)


def test_a_traced_moment_puts_values_on_live_edges_and_greys_dead_ones():
    flow = {TensorRef("box/begin"): "[3]", TensorRef("box/cut"): None}
    svg = picture(Subject.of(WINDOW).replace(flow=flow))
    edges = {e.get("class"): words(e) for e in svg.iter() if "edge " in e.get("class", "")}
    assert edges["edge data-edge live"] == ["[3]"]
    assert edges["edge data-edge dead"] == ["dead"]


def test_before_alone_keeps_its_own_names_and_types_when_two_files_are_compared():
    text = "x = Placeholder(dtype=f32, shape=[7])\n{} = Neg(x)"
    subject = Subject(parse(text.format("old")), parse(text.format("new")), by_structure=True)
    svg = render_svg(subject, ViewState(mode="before", compact=True))
    assert 'data-node="old"' in svg and ">f32[7]<" in svg.partition('data-node="old"')[2]
