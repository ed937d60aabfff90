import numpy as np
import pytest

from jitscope import runtime
from jitscope.analysis.obstacles import CompileError
from jitscope.graph.text import parse, to_text
from jitscope.passes.fix.hoist_shape_math import HoistOptions, hoist_shape_math
from support.programs import program_of, signatures

PASSES = ["cluster-all", "hoist-shape-math"]


def test_arithmetic_leaves_with_a_copy_of_its_constants():
    before = """
        x = Placeholder(dtype=f32, shape=[8])
        n = Placeholder(dtype=i32, shape=[])
        two = Const(2, _XlaCluster="c")
        rows = FloorDiv(n, two, _XlaCluster="c")
        shape = Pack(rows, two, _XlaCluster="c")
        y = Reshape(x, shape, _XlaCluster="c")
        return y
    """
    after = """
        x = Placeholder(dtype=f32, shape=[8])
        n = Placeholder(dtype=i32, shape=[])
        two = Const(2, _XlaCluster="c")
        shape = Pack(rows/on_host, two, _XlaCluster="c")
        y = Reshape(x, shape, _XlaCluster="c")
        two/on_host = Const(2)
        rows/on_host = FloorDiv(n, two/on_host)
        return y
    """
    result = hoist_shape_math(parse(before), HoistOptions())
    assert to_text(result.graph) == to_text(parse(after))
    assert "the 'shape' operand of Reshape 'y'" in result.reason_for("rows")


def test_a_size_is_read_from_the_input_that_a_member_takes_it_from():
    text = """
        x = Placeholder(dtype=f32, shape=[?,2])
        skip = Placeholder(dtype=i32, shape=[])
        h = Tanh(x)
        cells = Size(h)
        left = Sub(cells, skip)
        zero = Const(0)
        one = Const(1)
        y = Range(zero, left, one)
        return y, h
    """
    program = program_of(text, [{"x": np.ones((3, 2)), "skip": 2}])
    graph = hoist_shape_math(
        program.graph.edited(n.with_cluster("c") for n in program.graph if n.op != "Placeholder"),
        HoistOptions(),
    ).graph
    assert list(graph.clusters) == ["c"]
    assert graph[graph["y"].inputs[1].node].cluster is None
    outputs = runtime.run_uncompiled(program.replace(graph=graph)).outputs
    assert outputs["0/y:0"].tolist() == [0, 1, 2, 3]


def test_a_count_from_heavy_work_keys_the_cache_in_place_of_the_data():
    text = """
        x = Placeholder(dtype=f32, shape=[2,2])
        scores = MatMul(x, x)
        limit = Const(0.0)
        positive = Greater(scores, limit)
        flags = Cast(positive, DstT=i32)
        axes = Const([0,1])
        count = Sum(flags, axes)
        repeats = Pack(count, count)
        tiled = Tile(scores, repeats)
        y = MatMul(tiled, tiled)
        return y
    """
    program = program_of(text, [{"x": np.full((2, 2), value)} for value in (1.0, 2.0, 3.0, 4.0)])
    with pytest.raises(CompileError, match=r"comes from the result of 'scores' \(MatMul\)"):
        signatures(program, ["cluster-all"])
    assert signatures(program, PASSES) == 2


def test_arithmetic_on_shapes_alone_stays():
    text = """
        x = Placeholder(dtype=f32, shape=[?])
        shape = Shape(x, _XlaCluster="c")
        twice = AddV2(shape, shape, _XlaCluster="c")
        zero = Const(0.0, _XlaCluster="c")
        y = Fill(twice, zero, _XlaCluster="c")
        return y
    """
    graph = parse(text)
    assert hoist_shape_math(graph, HoistOptions()).graph is graph
