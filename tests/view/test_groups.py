import pytest

from jitscope.graph import Graph, Node, TensorRef
from jitscope.graph.text import parse
from jitscope.passes import Fold
from jitscope.view import Subject, ViewState
from jitscope.view.picture import arrangement, revealing
from jitscope.view.scene.groups import MOST_CHILDREN
from jitscope.view.scene.members import members_of
from jitscope.view.scene.opening import OPEN_UP_TO, open_groups
from jitscope.view.scene.outline import outline
from support.corpus import Case

SCOPED = parse("""
    x = Placeholder(dtype=f32)
    a/one = Neg(x)
    a/two = Neg(a/one)
    a/b/one = Neg(a/two, _XlaCluster="c")
    a/b/two = Neg(a/b/one, _XlaCluster="c")
    a/b/three = Neg(a/b/two)
    lone/one = Neg(a/b/three)
    side = Abs(x)
""")


def chain(names):
    sources = [(), *((TensorRef(name),) for name in names)]
    return Graph.of(Node(name, "Neg", ins) for name, ins in zip(names, sources, strict=False))


def groups(graph, **view):
    return arrangement(Subject.of(graph), ViewState(**view))


def titles(hierarchy, name):
    return [group.title for group in hierarchy.groups_around(name)]


def shown(graph, state):
    hierarchy = arrangement(Subject.of(graph), state)
    return outline(hierarchy, open_groups(hierarchy, state.opened, state.closed))


@pytest.mark.parametrize(
    ("grouping", "around"),
    [("auto", ["a", "b", "c"]), ("scope", ["a", "b"]), ("cluster", ["c"]), ("none", [])],
)
def test_a_cluster_is_drawn_in_the_scope_that_its_members_share(grouping, around):
    assert titles(groups(SCOPED, grouping=grouping), "a/b/one") == around


def test_a_scope_with_one_node_gets_no_box():
    assert titles(groups(SCOPED), "lone/one") == []


def test_frames_nest():
    hierarchy = groups(Case("frames_nested_three_deep").graph)
    around = hierarchy.groups_around("outer/middle/inner/LoopCond")
    assert [group.kind for group in around] == ["frame"] * 3


def test_a_fold_of_a_pass_starts_as_one_card():
    subject = Subject.of(SCOPED).replace(folds=(Fold("split", ("a/one", "a/two")),))
    hierarchy = arrangement(subject, ViewState())
    card = outline(hierarchy, open_groups(hierarchy, (), ())).item_of("a/one")
    assert (card.group.title, card.group.members) == ("split", ["a/one", "a/two"])


def test_a_huge_flat_graph_is_cut_into_runs_that_follow_its_edges():
    graph = chain([f"n{index}" for index in range(7000)])
    graph = Graph.of(sorted(graph, key=lambda node: node.name))
    view = shown(graph, ViewState())
    assert len(view.items) <= MOST_CHILDREN
    assert len(view.links) == len({*view.owners.values()}) - 1
    assert len(view.owners) == 7000


def test_a_large_graph_opens_folded_and_revealing_opens_only_the_way_to_the_node():
    graph = chain([f"s{s}/b{b}/n{n}" for s in range(8) for b in range(8) for n in range(5)])
    assert len(shown(graph, ViewState()).items) < OPEN_UP_TO
    state = revealing(Subject.of(graph), ViewState(closed=("s6/",)), ["s6/b7/n3"])
    assert (state.opened, state.closed) == (("s6/", "s6/b7/"), ())
    assert shown(graph, state).item_of("s6/b7/n3").content == "s6/b7/n3"


def test_only_a_constant_with_one_reader_is_written_on_its_card():
    graph = parse("""
        own = Const(1.0)
        shared = Const(2.0)
        w = Const(3.0)
        w/read = Identity(w)
        a = Mul(own, shared)
        b = Mul(w/read, shared)
    """)
    excerpt = groups(graph).excerpt
    assert excerpt.cards == ["shared", "a", "b"]
    assert [excerpt.card_of(name) for name in ("own", "w")] == ["a", "b"]


@pytest.mark.parametrize(
    ("focus", "on", "cards"),
    [
        ("ancestors", ["a/two"], {"x", "a/one", "a/two"}),
        ("descendants", ["a/b/three"], {"a/b/three", "lone/one"}),
        ("neighbours", ["lone/one"], {"a/b/two", "a/b/three", "lone/one"}),
        ("path", ["a/b/one", "a/one"], {"a/one", "a/two", "a/b/one"}),
        ("path", ["side", "a/one"], {"side", "a/one"}),
    ],
)
def test_a_focus_keeps_just_these_nodes(focus, on, cards):
    assert set(groups(SCOPED, focus=focus, focus_on=tuple(on)).excerpt.cards) == cards


@pytest.mark.parametrize(
    ("mode", "cards"),
    [
        ("before", {"x", "kept", "old", "y"}),
        ("after", {"x", "new", "y"}),
        ("diff", {"x", "kept", "old", "new", "y"}),
    ],
)
@pytest.mark.parametrize(("focus", "on"), [("ancestors", ("y",)), ("path", ("x", "y"))])
def test_a_focus_follows_the_edges_of_the_graphs_that_are_shown(focus, on, mode, cards):
    start = "x = Placeholder(dtype=f32)\nkept = Abs(x)\nside = Exp(x)\n"
    before = parse(f"{start}old = Neg(kept)\ny = Relu(old)")
    after = parse(f"{start}new = Neg(x)\ny = Relu(new)")
    state = ViewState(mode=mode, focus=focus, focus_on=on)
    assert set(arrangement(Subject(before, after), state).excerpt.cards) == cards


def test_runs_keep_the_order_of_layers_that_share_a_constant():
    lines = ["l0/y = Placeholder(dtype=f32)", "l199/shared = Const(2.0)"]
    for n in range(1, 200):
        lines += [f"l{n}/a = Mul(l{n - 1}/y, l199/shared)", f"l{n}/b = Neg(l{n}/a)"]
        lines += [f"l{n}/y = Abs(l{n}/b)"]
    for grouping in ("auto", "none"):
        hierarchy = groups(parse("\n".join(lines)), grouping=grouping)
        names = [name for child in hierarchy.children(hierarchy.root) for name in members_of(child)]
        assert [name for name in names if name.endswith("/a")] == [f"l{n}/a" for n in range(1, 200)]


def test_edges_pass_through_hidden_ops():
    graph = parse("x = Placeholder(dtype=f32)\na = Identity(x)\nb = Relu(a)\ny = Neg(b)")
    excerpt = groups(graph, hidden=("Identity", "activation")).excerpt
    assert [(wire.source, wire.target) for wire in excerpt.wires] == [("x", "y")]


def test_many_clusters_in_a_large_graph_leave_its_scopes_whole_unless_asked_for():
    graph = chain([f"s{index // 10}/n{index}" for index in range(500)])
    graph = Graph.of(node.with_cluster(f"c{index // 15}") for index, node in enumerate(graph))
    assert titles(groups(graph), "s0/n7") == ["s0"]
    assert titles(groups(graph, grouping="cluster"), "s1/n17") == ["c1"]
