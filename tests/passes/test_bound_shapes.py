import numpy as np
import pytest

from jitscope import runtime
from jitscope.diagnosis import explain
from jitscope.graph import JitscopeError, TensorRef
from jitscope.graph.text import parse
from jitscope.passes import PassChoice, make_plan, run_graph_passes, run_pass
from jitscope.passes.fix.bound_shapes import BoundShapesOptions, Buckets, bound_shapes
from jitscope.passes.registry import find_pass
from jitscope.passes.rewriting.padding.records import meters
from support.corpus import Case
from support.running import evaluate_graph, program_of

MODEL = """
    x = Placeholder(dtype=f32, shape=[?,?])
    axis = Const(0)
    e = Exp(x)
    y = Mean(e, axis)
    return y, e
"""


def clustered(text):
    graph = parse(text)
    return graph.edited(node.with_cluster("c") for node in graph if node.op != "Placeholder")


def bounded(text, dims):
    return bound_shapes(clustered(text), BoundShapesOptions(dims))


def plan_with(dims, pipeline="tensorflow"):
    return make_plan(
        PassChoice(pipeline, also=["bound-shapes"], settings={"bound-shapes.dims": dims})
    )


@pytest.mark.parametrize(
    ("text", "buckets"),
    [
        ("4, 2", [2, 2, 2, 4, 4, 8, 8, 8, 8, 16]),
        ("x3", [0, 3, 3, 3, 6, 6, 6, 9, 9, 9]),
        ("POW2", [1, 1, 2, 4, 4, 8, 8, 8, 8, 16]),
    ],
)
def test_the_host_pads_to_the_bucket_that_the_options_name(text, buckets):
    graph = bounded(MODEL, f"x:0={text}").graph
    graph = graph.replace(outputs=(graph.nodes_with_op("Pad")[0].output(),))
    shapes = [evaluate_graph(graph, x=np.ones((n, 3)))[0].shape for n in range(10)]
    assert shapes == [(bucket, 3) for bucket in buckets]
    assert [Buckets.parse(text).of(n) for n in range(10)] == buckets


def test_a_size_past_the_largest_bucket_is_right_at_the_price_of_a_new_bucket():
    steps = [{"x": np.arange(2 * n).reshape(n, 2) / 9} for n in (1, 4, 3, 7, 5)]
    program = program_of(MODEL, *steps)
    result = runtime.run(program, plan_with("x:0=4", "jit-compile"))
    assert [step.compilations for step in result.steps] == [1, 0, 0, 1, 0]
    for key, want in runtime.run_uncompiled(program).outputs.items():
        np.testing.assert_allclose(result.outputs[key], want, 1e-5, strict=True)


def test_outputs_keep_their_names_and_move_to_the_host():
    before, after = clustered(MODEL), bounded(MODEL, "x:0=4").graph
    assert after.outputs == before.outputs
    assert [(after[name].op, after[name].cluster) for name in "ye"] == [
        ("Identity", None),
        ("Slice", None),
    ]


def test_the_zeros_that_the_host_pads_with_need_no_mask():
    graph = bounded(MODEL.replace("Mean(e", "Sum(x"), "x:0=4").graph
    assert not graph.nodes_with_op("SelectV2")


def test_a_dense_layer_on_a_sequence_moves_no_cell():
    text = """
        x = Placeholder(dtype=f32, shape=[?,?,2])
        w = Const(f32[2,2]{1,2,3,4})
        rows = Const([-1,2])
        shape = Shape(x)
        flat = Reshape(x, rows)
        product = MatMul(flat, w)
        y = Reshape(product, shape)
        return y
    """
    assert not bounded(text, "x:0=4; x:1=8").graph.nodes_with_op("GatherV2")


def test_only_the_dimension_that_an_op_cannot_take_is_left_alone():
    text = """
        x = Placeholder(dtype=f32, shape=[?,?])
        y = RGBToHSV(x)
        return y
    """
    result = bounded(text, "x:0=4; x:1=4")
    assert [bound.index for bound in result.details["c"].kept] == [0]
    assert "leaves axis 1 of 'x' as it is" in result.reason_for("c")
    assert "bounded number of channels" in result.reason_for("c")


def test_axes_of_one_entry_share_a_size_and_must_be_equal():
    text = """
        x = Placeholder(dtype=f32, shape=[?])
        z = Placeholder(dtype=f32, shape=[?])
        y = Mul(x, z)
        return y
    """
    apart, shared = (bounded(text, dims).graph for dims in ("x:0=4; z:0=4", "x:0, z:0=4"))
    assert apart.nodes_with_op("SelectV2") and not shared.nodes_with_op("SelectV2")
    assert evaluate_graph(shared, x=[1, 2, 3], z=[2, 2, 2])[0].tolist() == [2, 4, 6]
    with pytest.raises(JitscopeError, match="needs axis 0 of 'x' to equal axis 0 of 'z'"):
        evaluate_graph(shared, x=[1, 2, 3], z=[2])


@pytest.mark.parametrize(("dims", "risks"), [("x:0=4; x:1=4", 0), ("x:0=4", 1)])
def test_without_a_workload_a_padded_size_is_no_risk(dims, risks):
    verdict = explain(program_of(MODEL), plan_with(dims, "jit-compile"))
    assert len(verdict.findings) == risks
    assert ("once for each bucket" in verdict.headline) == (not risks)


def test_only_a_drop_in_pads_a_random_op():
    graph = clustered("""
        x = Placeholder(dtype=f32, shape=[?])
        shape = Shape(x)
        y = RandomUniform(shape, dtype=f32)
        return y
    """)
    assert not bound_shapes(graph, BoundShapesOptions("x:0=4")).details["c"].kept
    result = bound_shapes(graph, BoundShapesOptions("x:0=4", drop_in=True))
    assert result.details["c"].kept
    assert evaluate_graph(result.graph, x=[1, 2, 3])[0].shape == (3,)


@pytest.mark.parametrize("how", ["Add", "Mul", "Min", "Max", "Update", "NdAdd", "NdUpdate"])
def test_padding_never_reaches_a_variable(how):
    graph = parse(f"""
        i = Placeholder(dtype=i32, shape={"[?,1]" if "Nd" in how else "[?]"})
        u = Placeholder(dtype=f32, shape=[?,2])
        v = VarHandleOp(dtype=f32, shape=[3,2], shared_name="v")
        start = Const([[1.0,2.0],[3.0,4.0],[5.0,6.0]])
        set = AssignVariableOp(v, start)
        e = Exp(u)
        write = ResourceScatter{how}(v, i, e, ^set)
        y = ReadVariableOp(v, ^write, dtype=f32)
        return y
    """)
    inside = (node.with_cluster("c") for node in graph if node.name not in ("i", "u", "v"))
    result = bound_shapes(graph.edited(inside), BoundShapesOptions("i:0,u:0=4"))
    assert not result.details["c"].declined
    for count in range(4):
        indices = np.array([2, 1, 2][:count]).reshape((count, 1) if "Nd" in how else count)
        feeds = {"i": indices, "u": np.arange(2 * count).reshape(count, 2) / 2}
        np.testing.assert_allclose(*(evaluate_graph(g, **feeds) for g in (result.graph, graph)))


def test_a_fed_permutation_is_left_alone_with_the_reason():
    graph = clustered("""
        x = Placeholder(dtype=f32, shape=[2,3])
        order = Placeholder(dtype=i32, shape=[2])
        y = Transpose(x, order)
        return y
    """)
    result = bound_shapes(graph, BoundShapesOptions("order=4"))
    assert result.graph is graph
    assert "'perm' must be a compile-time constant" in result.reason_for("c")


WINDOW = """
    x = Placeholder(dtype=f32, shape=[6])
    size = Placeholder(dtype=i64, shape=[1])
    begin = Const(i64[1]{2})
    window = Slice(x, begin, size)
    y = Neg(window)
    return y
"""


def test_a_bucketed_size_of_minus_one_still_means_the_rest():
    graph = bounded(WINDOW, "size=2").graph
    lengths = [len(evaluate_graph(graph, x=range(6), size=[n])[0]) for n in (0, 1, 4, -1)]
    assert lengths == [0, 1, 4, 4]


def test_a_slice_out_of_range_still_fails_and_its_check_stays_on_the_host():
    graph = bounded(WINDOW, "size=8").graph
    assert {node.cluster for node in graph.nodes_with_op("Assert")} == {None}
    with pytest.raises(JitscopeError, match=r"'window'.* at 2 of size 5 is outside"):
        evaluate_graph(graph, x=range(6), size=[5])


def test_every_bounded_tensor_shows_its_bucket_and_the_padding_can_be_measured():
    result = bounded(MODEL.replace("e = Exp(x)", "t = Tanh(x)\ne = Exp(t)"), "x:0=4")
    assert [str(type_) for type_ in result.types.values()] == ["f32[<=4,?]"] * 2
    result = bounded(MODEL, "x:0=4; x:1=2")
    meter = meters(result)["c"]
    values = evaluate_graph(result.graph.replace(outputs=meter.needs), x=np.ones((3, 2)))
    assert meter.measure(values) == (6 + 2, 8 + 2)
    assert result.details["e/padded"][0].tensor == TensorRef("e/padded")


@pytest.mark.parametrize(
    ("dims", "message"),
    [
        ("x", "cannot read 'x'"),
        ("x:0=", "does not give buckets"),
        ("x:0=0,4", "does not give buckets"),
        ("x:0=4, x:1=8", "does not give buckets"),
        ("z:0=4", "not in the graph. Its placeholders are x"),
        ("x:2=4", "has no axis 2"),
        ("x=4", "Only integers"),
    ],
)
def test_bad_dims_get_one_clear_message(dims, message):
    with pytest.raises(JitscopeError, match=message):
        bounded(MODEL, dims)


@pytest.mark.parametrize(
    ("name", "dims"),
    [
        ("conv_depthwise", "x:0=2"),
        ("dynamic_sequence_softmax", "x:0=4; x:1=16"),
        ("model_transformer_encoder", "tokens:0=4; tokens:1=16"),
        ("conv_norm_pool_residual", "x:1=12; x:2=128"),
        ("dynamic_concat_reshape_cumsum", "a:1=8; b:1=8"),
        ("frames_v2_tensor_list", "x:0=16; x:1=4"),
        ("model_lstm", "tokens:0=4; tokens:1=16"),
    ],
)
def test_the_graphs_that_break_tensorflows_padder_compile_once(name, dims):
    case = Case(name)
    result = runtime.run(case.program, plan_with(dims, "jit-compile"))
    case.check_outputs(result.outputs)
    assert result.compilations == 1


@pytest.mark.parametrize(
    ("name", "dims"),
    [
        ("frames_single_loop", "x:0=8"),
        ("frames_loop_in_cond", "x:0=8"),
        ("frames_dynamic_rnn", "x:0=16; x:1=16; lengths:0=16"),
        ("const_tile_range_fill", "n=16"),
        ("const_nested_calls", "n=8"),
        ("dynamic_unique", "Unique:0=16"),
    ],
)
def test_a_placeholders_size_is_followed_through_loops_calls_and_host_ops(name, dims):
    case, plan = Case(name), plan_with(dims)
    *_, last = run_graph_passes(case.program.graph, plan)
    case.check_outputs(runtime.run_uncompiled(case.program.replace(graph=last.after)).outputs)
    assert runtime.predict(case.program, plan).compilations == len(last.after.clusters)


def test_a_call_inside_a_v1_loop_is_inlined_into_the_loops_frame():
    graph = parse("""
        function centre(v: f32) -> (r: f32) {
            axis = Const(0)
            mean = Mean(v, axis)
            r = Sub(v, mean)
            return r
        }
        x = Placeholder(dtype=f32, shape=[?])
        go = Const(true)
        enter_x = Enter(x, frame_name="loop")
        enter_go = Enter(go, frame_name="loop")
        merge_x = Merge(enter_x, next_x, T=f32)
        merge_go = Merge(enter_go, next_go, T=bool)
        cond = LoopCond(merge_go)
        switch_x = Switch(merge_x, cond)
        switch_go = Switch(merge_go, cond)
        call = PartitionedCall(switch_x:1, f=@centre, _XlaCluster="c")
        stop = LogicalNot(switch_go:1)
        next_x = NextIteration(call)
        next_go = NextIteration(stop)
        y = Exit(switch_x)
        return y
    """)
    options = BoundShapesOptions("x:0=4")
    after = run_pass(find_pass("bound-shapes"), graph, options).after
    assert not after.functions
    assert evaluate_graph(after, x=[1, 2, 6])[0].tolist() == [-2, -1, 3]


def test_bounded_tensors_pass_through_a_loop_and_a_conditional_inside_a_cluster():
    text = """
        function more(i: i32, v: f32) -> (r: bool) {
            two = Const(2)
            r = Less(i, two)
            return r
        }
        function grow(v: f32) -> (r: f32) {
            axis = Const(0)
            top = Max(v, axis)
            r = AddV2(v, top)
            return r
        }
        function keep(v: f32) -> (r: f32) {
            return v
        }
        function step(i: i32, v: f32) -> (j: i32, w: f32) {
            one = Const(1)
            j = AddV2(i, one)
            first = Less(i, one)
            w = StatelessIf(first, v, then_branch=@grow, else_branch=@keep)
            return j, w
        }
        x = Placeholder(dtype=f32, shape=[?])
        zero = Const(0)
        y = StatelessWhile(zero, x, cond=@more, body=@step)
        return y:1
    """
    program = program_of(text, {"x": [-3, -1]}, {"x": [-2, -4, -5]})
    result = runtime.run(program, plan_with("x:0=4", "jit-compile"))
    assert result.compilations == 1
    assert [y.tolist() for y in result.outputs.values()] == [[-4, -2], [-4, -6, -7]]
