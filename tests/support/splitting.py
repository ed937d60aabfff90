"""Graphs of convolutions, and the check that splitting them changes no result."""

import numpy as np

from jitscope.analysis.shapes import infer_shapes
from jitscope.graph import Constant, Node
from jitscope.graph.tensors import static_shape
from jitscope.graph.text import parse
from jitscope.passes.plan import run_pass
from jitscope.passes.xla.space_to_batch import PASS, SpaceToBatchOptions

from .running import evaluate_graph


def tensor(name, *shape, dtype="f32"):
    return f"{name} = Placeholder(dtype={dtype}, shape={list(shape)})\n"


def window(padding="SAME", stride=1, dilation=1):
    """The attributes of a channels-last window. The stride and a pair of pads act on the width."""
    steps = f"strides=[1,1,{stride},1], dilations=[1,1,{dilation},1]"
    if isinstance(padding, str):
        return f'{steps}, padding="{padding}"'
    return f'{steps}, padding="EXPLICIT", explicit_paddings={[0, 0, 0, 0, *padding, 0, 0]}'


def convert(text, **knobs):
    """The pass's result, after the checks that every pass goes through."""
    graph = parse(text) if isinstance(text, str) else text
    return run_pass(PASS, graph, SpaceToBatchOptions(**knobs)).result


def converted(text, **knobs):
    """The pass's result, once it has given the plain graph's outputs with NaN for its junk."""
    graph = parse(text)
    result = convert(graph, **knobs)
    random = np.random.default_rng(0)
    feeds = {
        node.name: random.integers(-3, 4, node.attr("shape").shape)
        for node in graph.nodes_with_op("Placeholder")
    }
    expected = evaluate_graph(graph, **feeds)
    for variant in (result.graph, with_nan_for_junk(result)):
        for found, wanted in zip(evaluate_graph(variant, **feeds), expected, strict=True):
            np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-4, strict=True)
    return result


def with_nan_for_junk(result):
    """Spoils the junk in what each op makes of its pieces."""
    graph, shapes = result.graph, infer_shapes(result.graph)
    spoilers, moved = [], {}
    for name in result.tags.keys() & graph.nodes.keys():
        x, ref = result.details[name].result, graph[name].output()
        dtype = shapes[ref].type.dtype
        if dtype.is_floating and shapes[ref].shape == x.stacked_shape:
            value = Constant.of(np.where(junk_of(x), np.nan, 0), dtype)
            junk = Node(f"{name}/junk", "Const", (), (name,), {"value": value, "dtype": dtype})
            spoilt = Node(f"{name}/spoilt", "AddV2", (ref, junk.output()), attrs={"T": dtype})
            spoilers += [junk, spoilt]
            moved[ref] = spoilt.output()
    return graph.edited(spoilers, reroute=moved)


def junk_of(x):
    cells = np.indices(x.stacked_shape, sparse=True)
    _, *numbers = np.unravel_index(cells[x.batch], [x.shape[x.batch], *[x.count] * len(x.pieces)])
    junk = np.zeros(x.stacked_shape, bool)
    for number, (axis, piece) in zip(numbers, x.pieces.items(), strict=True):
        junk |= number * piece + cells[axis] >= x.shape[axis]
    return junk


def cut_of(result, name):
    (cut,) = result.details[name].cuts
    return cut


def runs_split(result, name):
    return any(decision.subject == name and decision.applied for decision in result.decisions)


def shape_of(result, name):
    return static_shape(infer_shapes(result.graph)[result.graph[name].output()].shape)


def cards(result, label):
    return [fold for fold in result.folds if fold.label.startswith(label)]
