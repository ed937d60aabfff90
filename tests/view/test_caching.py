import gc
import weakref

import pytest

from jitscope.graph import Graph, Node
from jitscope.view import Subject, ViewState, caching
from jitscope.view.picture import draw

STATE = ViewState()


def subject(size):
    return Subject.of(Graph.of(Node(f"scope/n{index}", "NoOp") for index in range(size)))


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


def test_many_small_graphs_keep_their_drawings():
    subjects = [subject(3) for _ in range(8)]
    drawings = [draw(each, STATE) for each in subjects]
    assert all(draw(each, STATE) is kept for each, kept in zip(subjects, drawings, strict=True))


@pytest.mark.usefixtures("no_collector")
def test_of_huge_graphs_only_the_last_three_are_held(monkeypatch):
    monkeypatch.setattr(caching, "_NODES", 30)
    monkeypatch.setattr(caching, "_shelves", caching.LRUCache(30, lambda shelf: shelf.weight))
    parts = [weakref.ref(draw(subject(20), STATE).outline.hierarchy.excerpt) for _ in range(5)]
    assert [part() is not None for part in parts] == [False, False, True, True, True]


def test_many_views_of_one_graph_leave_the_drawing_of_another():
    first, second = subject(3), subject(3)
    drawing = draw(first, STATE)
    for index in range(20):
        draw(second, STATE.replace(hidden=(f"Op{index}",)))
    assert draw(first, STATE) is drawing
