"""Reads what a panel's layout function made, without a browser."""

import json

from dash.development.base_component import Component

from jitscope.components.documents.registry import documents
from jitscope.components.widgets.showing import TabContext
from jitscope.formats import Model, Selection
from jitscope.graph.text import parse
from jitscope.passes import PassChoice
from jitscope.view.state import ViewState


def open_graph(text, *inputs, steps=4, **choice):
    selection = Selection(inputs=inputs, steps=steps) if inputs else Selection()
    model = Model("test.graph", "text form", parse(text))
    return settled(documents.open(model, selection, PassChoice(**choice)))


def settled(document):
    for task in (document.compile_time(0), document.verdict_before_rewrites, document.problems):
        task.settle()
    return document


def showing(document, stage="loaded", step=0, **fields):
    document.compile_time(step).settle()
    index = [found.name for found in document.stages(step)].index(stage)
    return TabContext(document, ViewState(document.key, index, step=step, **fields))


def walk(tree):
    if isinstance(tree, list | tuple):
        for item in tree:
            yield from walk(item)
    elif tree is not None:
        yield tree
        yield from walk(getattr(tree, "children", None))


def text_of(tree):
    return " ".join(" ".join(item for item in walk(tree) if isinstance(item, str)).split())


def find_all(tree, class_name):
    classed = (item for item in walk(tree) if isinstance(item, Component))
    return [item for item in classed if class_name in getattr(item, "className", "").split()]


def by_id(tree, wanted):
    return next((item for item in walk(tree) if getattr(item, "id", None) == wanted), None)


def click(tree, text):
    """The change to the view that a click on the first button holding this text makes."""
    buttons = (item for item in walk(tree) if hasattr(item, "data-view"))
    return json.loads(getattr(next(b for b in buttons if text in text_of(b)), "data-view"))
