import itertools
import sys

import pytest

from jitscope.graph.text import parse
from jitscope.view import Subject, ViewState
from jitscope.view.layout import Arc, Box, arrange, engine
from jitscope.view.picture import draw
from support.corpus import Case

arranging = sys.modules[arrange.__module__]


def is_inside(inner, outer):
    slack = 1
    return (
        outer.x - slack <= inner.x <= inner.right <= outer.right + slack
        and outer.y - slack <= inner.y <= inner.bottom <= outer.bottom + slack
    )


def overlap(a, b):
    return a.x + 1 < b.right and b.x + 1 < a.right and a.y + 1 < b.bottom and b.y + 1 < a.bottom


def check_tidy(root, placement):
    for box in root.walk():
        rects = [placement.rects[child.id] for child in box.children]
        assert not any(overlap(a, b) for a, b in itertools.combinations(rects, 2))
        assert box is root or all(is_inside(rect, placement.rects[box.id]) for rect in rects)


def boxed_chain(boxes, length):
    cards = [[Box(100 * b + n, 120, 40) for n in range(1, length + 1)] for b in range(1, boxes + 1)]
    groups = (Box(100 * b, 60, 30, tuple(inside), 10) for b, inside in enumerate(cards, 1))
    arcs = [Arc(a.id, b.id) for a, b in itertools.pairwise(itertools.chain(*cards))]
    return Box(0, 0, 0, tuple(groups)), arcs


@pytest.mark.parametrize("sideways", [False, True])
@pytest.mark.parametrize(("boxes", "length"), [(3, 3), (20, 20)])
def test_whole_or_box_by_box_nothing_overlaps_and_no_arc_is_lost(boxes, length, sideways):
    root, arcs = boxed_chain(boxes, length)
    placement = arrange(root, arcs, sideways)
    check_tidy(root, placement)
    assert sorted(arc for route in placement.routes for arc in route.arcs) == arcs
    axis = 0 if sideways else 1
    assert all(placement.rects[a.source][axis] < placement.rects[a.target][axis] for a in arcs)


def test_a_picture_is_still_made_when_graphviz_keeps_failing(monkeypatch):
    monkeypatch.setattr(arranging, "run_dot", lambda *arguments, **options: None)
    root, arcs = boxed_chain(3, 5)
    placement = arrange(root, arcs)
    check_tidy(root, placement)
    assert len(placement.routes) == len(arcs)


def test_a_layout_that_misses_its_deadline_is_given_up_and_the_next_one_works():
    tangle = " ".join(f"{n}->{n + 1} {n}->{(n * 7) % 1500}" for n in range(1500))
    assert engine.run(f"digraph{{{tangle}}}", 0.05) is None
    assert len(engine.run("digraph{0->1}", 60)["objects"]) == 2


def test_a_loop_has_enters_above_exits_below_and_its_back_edges_at_the_side():
    graph = Case("frames_single_loop").graph
    drawing = draw(Subject.of(graph), ViewState())
    (frame,) = (item for item in drawing.rects if item.group and item.group.kind == "frame")
    cards = {item: rect for item, rect in drawing.rects.items() if frame in item.lineage()}
    tops = {"Enter": [], "Exit": [], "body": []}
    for item, rect in cards.items():
        if not item.group:
            tops.get(graph[item.content].op, tops["body"]).append(rect.y)
    assert max(tops["Enter"]) < min(tops["body"]) < max(tops["body"]) < min(tops["Exit"])

    back_edges = [line for line in drawing.lines if line.links[0].kind == "back"]
    rightmost = max(rect.right for item, rect in cards.items() if item is not frame)
    assert len(back_edges) == 2
    assert all(rightmost < max(line.points)[0] < cards[frame].right for line in back_edges)


def test_a_node_that_feeds_a_whole_chain_keeps_one_line_and_is_a_chip_on_the_rest():
    links = (f"n{n + 1} = Mul(n{n}, mask)" for n in range(30))
    graph = parse(
        "\n".join(["mask = Placeholder(dtype=f32)", "n0 = Placeholder(dtype=f32)", *links])
    )
    drawing = draw(Subject.of(graph), ViewState())
    mask = drawing.outline.item_of("mask")
    lines = [link for line in drawing.lines for link in line.links if link.source is mask]
    assert [link.target.content for link in lines] == ["n1"]
    assert drawing.faces[drawing.outline.item_of("n30")].rows[0][:2] == ("from", "mask")


@pytest.mark.parametrize(
    "arcs",
    [
        [Arc(n, 41) for n in range(1, 41)],
        [Arc(41, n) for n in range(1, 41)],
        [Arc(n, n + 20) for n in range(1, 21)],
        [],
    ],
    ids=["fan in", "fan out", "pairs", "no edges"],
)
def test_forty_cards_do_not_end_up_in_a_row(arcs):
    root = Box(0, 0, 0, tuple(Box(n, 120, 40) for n in range(1, 42)))
    placement = arrange(root, arcs)
    check_tidy(root, placement)
    assert max(rect.right for rect in placement.rects.values()) < 40 * 120 / 2
