import numpy as np
import pytest

from jitscope.graph import JitscopeError, TensorRef
from jitscope.graph.text import parse, to_text
from jitscope.passes.tensorflow.encapsulate import cut_clusters
from jitscope.runtime.jit.signatures import entries
from support.compiling import stage, whole_cluster

TWO_CLUSTERS = """
    x = Placeholder(dtype=f32)
    axis = Const(0)
    halves = Split(axis, x, num_split=2)
    ready = NoOp()
    sum = AddV2(halves:1, halves:1, ^ready, _XlaCluster="a")
    less = Sub(sum, halves, _XlaCluster="a")
    done = NoOp(^less, _XlaCluster="a")
    shape = Const([2,2], _XlaCluster="a")
    square = Reshape(sum, shape, ^done, _XlaCluster="b")
    return square, less
"""


def test_each_entering_tensor_becomes_one_argument():
    cluster = cut_clusters(parse(TWO_CLUSTERS))["a"]
    assert cluster.inputs == (TensorRef("halves", 1), TensorRef("halves"))
    assert cluster.controls == ("ready",)
    assert to_text(cluster.body) == to_text(
        parse("""
            halves_1_arg = _Arg(T=f32, index=0)
            halves = _Arg(T=f32, index=1)
            sum = AddV2(halves_1_arg, halves_1_arg)
            less = Sub(sum, halves)
            done = NoOp(^less)
            shape = Const([2,2])
            return less, sum, shape, ^done
        """)
    )


def test_a_constant_of_another_cluster_is_a_constant_argument():
    cluster = cut_clusters(parse(TWO_CLUSTERS))["b"]
    (index, demand), *others = cluster.constants.items()
    assert (cluster.inputs[index].node, others) == ("shape", [])
    assert (demand.consumer, demand.operand, demand.path) == ("square", "shape", ("square",))


def test_a_signature_holds_only_the_values_that_must_be_constant():
    cluster = whole_cluster("""
        like = Placeholder(dtype=i32)
        offset = Placeholder(dtype=i32)
        times = Placeholder(dtype=i32)
        shape = Shape(like)
        filled = Fill(shape, offset)
        y = Tile(filled, times)
        return y
    """)
    like, offset, times = entries(cluster, [np.int32([1, 2]), np.int32(5), np.int32([3])])
    assert (str(like.type), like.value, offset.value) == ("i32[2]", None, None)
    assert times.value.tolist() == [3]


CALLS = """
    x = Placeholder(dtype=f32)
    shape = Placeholder(dtype=i32)
    y = PartitionedCall(x, shape, f=@outer)
    return y

    function outer(a: f32, s: i32) -> (r: f32) {
      r = PartitionedCall(a, s, f=@inner)
      return r
    }
    function inner(b: f32, t: i32) -> (reshaped: f32) {
      reshaped = Reshape(b, t)
      return reshaped
    }
"""


def test_a_demand_is_followed_through_calls():
    (demand,) = whole_cluster(CALLS).constants.values()
    assert demand.path == ("y", "s", "r", "t", "reshaped")


def test_specialize_binds_values_and_shapes_and_inlines_calls():
    bound = stage("specialize", CALLS, x=np.zeros(6), shape=[2, 3])
    assert bound.after.constant(TensorRef("shape")).array.tolist() == [2, 3]
    assert bound.after["x"].attr("_output_shapes")[0].shape == (6,)
    assert bound.after["y/r/reshaped"].op == "Reshape"
    assert not bound.after.functions
    assert bound.result.reason_for("shape") == (
        "becomes the constant i32[2] = [2, 3], since 'reshaped' needs its 'shape' at compile time"
    )
    assert bound.result.reason_for("y") == "its function 'outer' is inlined"


def test_recursion_is_refused_by_name():
    with pytest.raises(JitscopeError, match="'y' calls 'outer', which calls itself"):
        stage("specialize", CALLS.replace("f=@inner", "f=@outer"), x=[1], shape=[1])
