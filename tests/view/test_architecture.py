"""What a large model shows when it opens."""

from xml.etree import ElementTree

import pytest

from jitscope.formats import Selection, load, opening_graph
from jitscope.graph.text import parse
from jitscope.view import Subject, ViewState, render_svg
from jitscope.view.dialects import dialect_of
from jitscope.view.picture import arrangement, draw, revealing
from jitscope.view.scene.members import Group
from support.corpus import PUBLIC, Case, needs_public

SCREEN = 640, 590
"""The canvas of a 1280 by 720 window."""


def dense(scope, x, variable=None):
    """A layer of 11 cards, most of them plumbing. Its result is `scope/y`."""
    variable = variable or f"{scope}/w"
    return f"""
        {variable} = VarHandleOp(dtype=f32, shape=[4, 4])
        {variable}/start = Const(0.5)
        {variable}/init = AssignVariableOp({variable}, {variable}/start)
        {scope}/read = ReadVariableOp({variable}, dtype=f32)
        {scope}/shape = Shape({x})
        {scope}/size = Abs({scope}/shape)
        {scope}/flat = Reshape({x}, {scope}/size)
        {scope}/product = MatMul({scope}/flat, {scope}/read)
        {scope}/back = Reshape({scope}/product, {scope}/shape)
        {scope}/gate = Tanh({scope}/back)
        {scope}/y = Mul({scope}/gate, {scope}/back)
    """


def encoder_text(layers):
    text = """
        net/core/shape = Shape(x)
        net/core/size = Abs(net/core/shape)
        net/core/ones = Fill(net/core/size, net/core/one)
        net/core/one = Const(1.0)
        net/core/embed/sum = AddV2(x, net/core/ones)
        net/core/embed/y = Neg(net/core/embed/sum)
        net/core/top = Abs(x)
        net/core/check = Assert(net/core/top, net/core/top)
    """
    x = "net/core/embed/y"
    for n in range(layers):
        for part in ("up", "down"):
            text += dense(f"net/core/stack/layer_{n}/{part}", x)
            x = f"net/core/stack/layer_{n}/{part}/y"
    return text + dense("net/core/head", x) + "copy = Identity(net/core/head/y)\n"


def encoder(layers=6):
    ends = "x = Placeholder(dtype=f32, shape=[3, 4])", "out = Identity(copy)"
    return parse(encoder_text(layers).join(f"{line}\n" for line in ends))


def wrapped(body=None):
    return parse(f"""
        tokens = Placeholder(dtype=f32, shape=[3, 4])
        call = StatefulPartitionedCall(tokens, f=@model, _XlaMustCompile=true)
        copy = Identity(call)

        function model(x: f32) -> (copy: f32) {{
          {body or encoder_text(6)}
          return copy
        }}
    """)


def flat(names):
    """Layers with no scope around their blocks, and with their variables named apart."""
    text, x = "x = Placeholder(dtype=f32)\n", "x"
    for name in names:
        if name.startswith("norm"):
            text += f"net/{name}/a = Square({x})\nnet/{name}/y = Rsqrt(net/{name}/a)\n"
        else:
            text += dense(f"net/{name}", x, variable=f"{name}/w")
        x = f"net/{name}/y"
    return parse(text)


def cards(source, **view):
    """From the top down, each card's title and what it says of its repeats."""
    drawing = draw(source if isinstance(source, Subject) else Subject.of(source), ViewState(**view))
    items = sorted((i for i in drawing.rects if not i.children), key=lambda i: drawing.rects[i].y)
    return {i.group.title if i.group else i.content: drawing.faces[i].likeness for i in items}


def fitting_zoom(graph):
    bounds = draw(Subject.of(graph), ViewState()).bounds
    return min(SCREEN[0] / bounds.width, SCREEN[1] / bounds.height)


def test_an_encoder_opens_on_its_layers_in_order_and_on_one_screen():
    graph = encoder()
    shown = cards(graph)
    del shown["Shapes, housekeeping"]
    layers = [(f"layer_{n}", f"{n + 1} of 6 alike") for n in range(6)]
    assert list(shown.items()) == [("x", ""), ("embed", ""), *layers, ("head", ""), ("Outputs", "")]
    assert fitting_zoom(graph) > 0.7


def test_a_layer_that_is_wired_differently_is_not_called_alike():
    graph = encoder()
    last = graph["net/core/stack/layer_2/down/y"]
    shown = cards(graph.edited([last.replace(inputs=(last.inputs[0],) * 2)]))
    assert (shown["layer_2"], shown["layer_3"]) == ("", "3 of 5 alike")


def test_of_a_long_series_the_first_stands_for_the_rest():
    shown = cards(encoder(24))
    assert shown["layer_0"] == "1 of 24 alike"
    assert shown["layer_1 … layer_23"] == "2–24 of 24 alike"


def test_a_link_that_names_only_a_deep_scope_opens_the_way_to_it():
    opened = ("net/core/stack/layer_17/up/", "run:48:gone", "gone/")
    shown = cards(encoder(24), opened=opened)
    assert "net/core/stack/layer_17/up/product" in shown
    assert shown["layer_18"] == "19 of 24 alike"
    assert "stack" in cards(encoder(24), opened=opened, closed=("net/core/stack/",))


def test_plumbing_has_no_lines_until_one_click_opens_it():
    def lines_to_shape(**view):
        drawing = draw(Subject.of(encoder()), ViewState(**view))
        item = drawing.outline.item_of("net/core/shape")
        links = (link for line in drawing.lines for link in line.links)
        return item, [link.source.content for link in links if link.target is item]

    folded, sources = lines_to_shape()
    assert (folded.group.kind, sources) == ("plumbing", [])
    card, sources = lines_to_shape(opened=(folded.group.key,))
    assert (card.content, sources) == ("net/core/shape", ["x"])


@pytest.mark.parametrize("name", ["net/core/size", "net/core/stack/layer_20/up/w/init", "copy"])
def test_any_node_can_be_revealed(name):
    graph = encoder(24)
    assert name in cards(graph, opened=revealing(Subject.of(graph), ViewState(), [name]).opened)
    assert name in cards(graph, focus="ancestors", focus_on=(name,))


def test_roles_follow_from_ops_and_edges():
    graph = parse("""
        late = Neg(rows)
        x = Placeholder(dtype=f32)
        rows = Shape(x)
        w = VarHandleOp(dtype=f32, shape=[4])
        dims = Const([4])
        noise = RandomUniform(dims, dtype=f32)
        init = AssignVariableOp(w, noise)
        read = ReadVariableOp(w, dtype=f32)
        flat = Reshape(x, late)
        y = MatMul(flat, read)
        step = AssignVariableOp(w, y)
        finite = IsFinite(y)
        check = Assert(finite, y)
        loss = Square(y)
        summary = ScalarSummary(dims, loss)
    """)
    roles, hosts = dialect_of(graph).plumbing(graph)
    assert {name for name in graph.nodes if name not in roles} == {"flat", "y", "step", "loss"}
    assert [roles[name] for name in ("late", "noise", "finite")] == [
        "shapes",
        "variables",
        "housekeeping",
    ]
    assert {hosts[name] for name in ("w", "read", "init", "noise")} == {"y"}


def test_layers_that_are_named_after_their_blocks_are_gathered_with_their_variables():
    sizes = {1: 3, 2: 5}
    names = [f"part{p}_unit{u}_{c}" for p in sizes for u in range(sizes[p]) for c in "abc"]
    graph = flat([*names, "head"])
    hierarchy = arrangement(Subject.of(graph), ViewState())
    around = [group.title for group in hierarchy.groups_around("part2_unit3_b/w")]
    assert around[:3] == ["part2", "part2_unit3", "part2_unit3_b"]
    shown = cards(graph, closed=("block:net/part1", "block:net/part2"))
    assert shown == {"x": "", "part1": "9 alike inside", "part2": "5 alike inside", "head": ""}


def test_a_pattern_of_layers_that_repeats_becomes_blocks():
    names = [
        name for n in range(6) for name in (f"dense_{2 * n}", f"dense_{2 * n + 1}", f"norm_{n}")
    ]
    blocks = [(f"dense_{2 * n} … norm_{n}", f"{n + 1} of 6 alike") for n in range(6)]
    assert list(cards(flat(names)).items()) == [("x", ""), *blocks]


def test_a_training_step_opens_its_forward_pass_and_keeps_the_rest_as_cards():
    text, x = "x = Placeholder(dtype=f32)\n", "x"
    for n in range(8):
        text += dense(f"net/l{n}", x)
        x = f"net/l{n}/y"
    text += f"loss/a = Square({x})\nloss/b = Neg(loss/a)\nloss/y = Abs(loss/b)\n"
    x = "loss/y"
    for n in reversed(range(8)):
        text += f"""
            back/l{n}/dw = MatMul({x}, net/l{n}/flat)
            back/l{n}/dx = MatMul({x}, net/l{n}/read)
            back/l{n}/more = Mul(back/l{n}/dx, net/l{n}/gate)
            sum{n} = AddV2(back/l{n}/dx, back/l{n}/more)
            opt/a{n} = Square(back/l{n}/dw)
            opt/b{n} = Sqrt(opt/a{n})
            opt/c{n} = AssignSubVariableOp(net/l{n}/w, opt/b{n})
        """
        x = f"sum{n}"
    text += "count = VarHandleOp(dtype=f32, shape=[])\none = Const(1.0)\n"
    text += "tick = AssignAddVariableOp(count, one)"
    shown = [
        title for title in cards(parse(text)) if title not in ("sum0", "Variables, housekeeping")
    ]
    assert shown == ["x", *(f"l{n}" for n in range(8)), "loss", "back", "opt"]


def test_a_graph_that_only_calls_a_model_shows_that_model_in_a_box():
    graph = wrapped()
    assert cards(graph)["layer_5"] == "6 of 6 alike"
    state = ViewState(opened=("net/core/embed/", "outputs:"))
    svg = ElementTree.fromstring(render_svg(graph, state))
    drawn = {e.get("data-node"): e for e in svg.iter() if e.get("data-node")}
    leads = {name: (e.get("data-function"), e.get("data-inner")) for name, e in drawn.items()}
    assert leads["net/core/embed/y"] == ("model", "net/core/embed/y")
    assert (leads["copy"], leads["copy_1"]) == ((None, None), ("model", "copy"))
    assert "f32[3,4]" in drawn["net/core/embed/y"].itertext()
    assert [e.get("data-caller") for e in svg.iter() if e.get("data-caller")] == ["call"]


def test_the_model_stays_in_view_when_its_call_is_clustered():
    graph = wrapped()
    clustered = graph.reclustered([graph["call"].with_cluster("c")])
    drawing = draw(Subject(graph, clustered), ViewState())
    around = drawing.outline.item_of("net/core/stack/layer_1/up/y").lineage()
    assert [item.group.title for item in around] == ["layer_1", "stack", "model", "c", ""]
    assert not drawing.changes


def test_the_call_is_a_card_where_it_has_changed_and_in_a_report():
    graph = wrapped()
    assert "call" in cards(Subject(graph, wrapped(encoder_text(7))))
    assert "call" in cards(graph, mode="split")
    assert "call" in cards(graph, focus="ancestors", focus_on=("call",))


def test_a_cluster_that_gets_its_weights_as_arguments_opens_on_its_layers_too():
    graph = encoder(8)
    starts = [node.name for node in graph if node.name.endswith(("/start", "/init"))]
    arguments = (
        node.replace(op="_Arg", attrs={"T": node.attr("dtype")})
        for node in graph.nodes_with_op("VarHandleOp", "Placeholder")
    )
    reads = (node.replace(op="Identity") for node in graph.nodes_with_op("ReadVariableOp"))
    cluster = graph.edited([*arguments, *reads], remove=starts)
    roles = dialect_of(cluster).plumbing(cluster).roles
    assert (roles["x"], roles["net/core/head/read"]) == ("inputs", "arguments")
    assert cards(cluster) == cards(graph)


def test_a_small_graph_is_drawn_as_it_is():
    graph = encoder(1)
    assert set(cards(graph)) == {node.name for node in graph if node.op != "Const"}


def check_each_card_has_one_place(graph):
    hierarchy = arrangement(Subject.of(graph), ViewState())
    members = [hierarchy.root]
    for member in members:
        if isinstance(member, Group):
            members += hierarchy.children(member)
    assert sorted(m for m in members if isinstance(m, str)) == sorted(hierarchy.excerpt.cards)


@pytest.mark.parametrize("name", ["mobilenet_v2", "transformer_encoder", "resnet", "unet", "lstm"])
def test_no_card_of_a_real_model_is_lost_or_doubled(name):
    check_each_card_has_one_place(Case(f"model_{name}").graph)


@needs_public
@pytest.mark.parametrize(
    ("name", "order"),
    [
        ("resnet101_training.meta", "conv0 group0 group1 group2 group3 linear gradients train_op"),
        ("lstm_crf_ner_training.meta", "Inputs chars bi-lstm proj train_step"),
        ("nmt_seq2seq_training.meta", "encoder decoder gradients GradientDescent"),
        ("guesslang_estimator_graph.pbtxt", "hiddenlayer_0 hiddenlayer_1 logits head training"),
        ("gru_unrolled_frozen.pb", "X dropout output"),
    ],
)
def test_a_published_model_opens_whole_with_its_parts_in_order(name, order):
    graph = opening_graph(load(PUBLIC / name), Selection())
    assert [title for title in cards(graph) if title in order.split()] == order.split()
    assert fitting_zoom(graph) > 0.43
    check_each_card_has_one_place(graph)
