"""Inferred shapes against what the corpus's graphs really compute."""

import random
import re

import numpy as np
import pytest

from jitscope.analysis.shapes import infer_shapes
from jitscope.graph import TensorRef
from jitscope.ops import AbstractValue
from jitscope.ops.core.dims import compatible
from jitscope.runtime import trace_step
from support.corpus import cases

INEXACT = ("dynamic_set_bound", "dynamic_set_dimension_size", "frames_zero_trip")
"""Bounded dimensions are sized at run time, and so is a tensor that a loop grows."""


def step_inputs(case, step):
    return {
        name: AbstractValue.of(value) for name, value in case.program.workload.steps[step].items()
    }


@pytest.mark.parametrize("case", cases(), ids=str)
def test_outputs_have_tensorflows_shapes(case):
    declared = infer_shapes(case.graph)
    with np.load(case.folder / "expected.npz") as expected:
        for step in (0, case.info["steps"] - 1):
            concrete = infer_shapes(case.graph, step_inputs(case, step))
            for fetch in case.info["fetches"]:
                ref, want = TensorRef.parse(fetch), expected[f"{step}/{fetch}"]
                assert concrete[ref].type.dtype.numpy == want.dtype
                assert compatible(declared[ref].shape, want.shape)
                assert compatible(concrete[ref].shape, want.shape)
                if case.name not in INEXACT:
                    assert concrete[ref].shape == want.shape
                if concrete[ref].value is not None:
                    np.testing.assert_allclose(concrete[ref].value, want, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("case", cases("frames_*", "slice_in_loop", "model_gru"), ids=str)
def test_every_iteration_of_a_loop_fits_what_was_inferred(case):
    shapes = infer_shapes(case.graph, step_inputs(case, 1))
    checked = 0
    for firing in trace_step(case.program, step=1).firings:
        for port, text in enumerate(() if firing.function else firing.outputs):
            if match := re.match(r"\w+\[([\d,]*)\](?: = (-?\d+)$)?", text or ""):
                known = shapes[TensorRef(firing.node, port)]
                shape = tuple(int(size) for size in match[1].split(",") if size)
                assert compatible(known.shape, shape), firing
                if match[2] and known.value is not None:
                    assert known.value == int(match[2]), firing
                checked += 1
    assert checked


def damaged(node, names, choose):
    if node.attrs and choose([True, False]):
        name = choose(sorted(node.attrs))
        return choose([node.with_attrs(without=[name]), node.with_attrs({name: choose([-1, "x"])})])
    stray = TensorRef(choose([*names, "absent"]), choose([0, 0, 3]))
    return node.replace(inputs=choose([node.inputs[1:], (stray, *node.inputs[1:])]))


@pytest.mark.parametrize("case", cases("frames_[vw]*", "const_*", "slice_strided*"), ids=str)
def test_damage_to_a_graph_is_never_an_error(case):
    generator = random.Random(case.name)
    graph = case.graph
    for _ in range(10):
        victims = generator.sample(list(graph), 3)
        broken = graph.edited(damaged(node, graph.nodes, generator.choice) for node in victims)
        shapes = infer_shapes(broken)
        assert all(isinstance(shapes[node.output()], AbstractValue) for node in broken)
