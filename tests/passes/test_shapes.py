import numpy as np
import pytest

from jitscope.analysis.shapes import Shapes, infer_shapes
from jitscope.graph import Builder, DType, Graph, Node, TensorRef, TensorType
from jitscope.graph.text import parse
from jitscope.ops import AbstractValue


def describe(text, *names, **inputs):
    """Each tensor's type, and after `=` whatever is known of its integers."""
    shapes = infer_shapes(parse(text), inputs)
    return [show(shapes[TensorRef.parse(name)]) for name in names]


def show(known):
    if known.value is None and known.entries is None:
        return str(known.type)
    return f"{known.type}=" + ",".join("?" if n is None else str(n) for n in known.ints)


def f32(*shape):
    return AbstractValue(TensorType(DType.FLOAT, shape))


def value(item, dtype=np.int32):
    return AbstractValue.of(np.array(item, dtype))


RESHAPE = """
    x = Placeholder(dtype=f32, shape=[?,6,4])
    shape = Shape(x)
    sizes = Unpack(shape, num=3)
    area = Mul(sizes:1, sizes:2)
    target = Pack(sizes, area)
    y = Reshape(x, target)
"""


def test_known_sizes_travel_through_shape_arithmetic_beside_unknown_ones():
    assert describe(RESHAPE, "shape", "area", "target", "y") == [
        "i32[3]=?,6,4",
        "i32[]=24",
        "i32[2]=?,24",
        "f32[?,24]",
    ]


def test_a_steps_inputs_make_shapes_concrete():
    assert describe(RESHAPE, "target", "y", x=f32(5, 6, 4)) == ["i32[2]=5,24", "f32[5,24]"]


def test_any_tensor_can_be_given():
    assert describe(RESHAPE, "y", **{"sizes:0": value(7)}) == ["f32[7,24]"]


def test_partly_known_vectors_survive_slicing_joining_casting_and_arithmetic():
    text = """
        x = Placeholder(dtype=f32, shape=[?,6,4])
        shape = Shape(x)
        zero = Const(0)
        picks = Const([2,0])
        picked = GatherV2(shape, picks, zero)
        joined = ConcatV2(picked, shape, zero)
        factors = Const([2,2,1,1,3])
        scaled = Mul(joined, factors)
        wide = Cast(scaled, DstT=i64)
        at = Placeholder(dtype=i32, shape=[])
        anywhere = GatherV2(shape, at, zero)
    """
    assert describe(text, "wide", "anywhere") == ["i64[5]=8,?,?,6,12", "i32[]"]


def test_a_default_is_not_taken_for_the_value():
    text = """
        default = Const([2,3])
        sizes = PlaceholderWithDefault(default, shape=[2])
        one = Const(1.0)
        y = Fill(sizes, one)
    """
    assert describe(text, "y") == ["f32[?,?]"]


def test_a_huge_tensor_gets_its_shape_without_being_made():
    text = """
        sizes = Const([1000000,1000000])
        one = Const(1.0)
        y = Fill(sizes, one)
    """
    assert describe(text, "y") == ["f32[1000000,1000000]"]


def test_old_graphs_write_an_unknown_shape_as_a_scalar():
    graph = parse("x = Placeholder(dtype=f32, shape=[])")
    assert infer_shapes(graph)[TensorRef("x")].shape == ()
    assert infer_shapes(graph.replace(producer=21))[TensorRef("x")].shape is None


GROWING_LOOP = """
    x = Placeholder(dtype=f32, shape=[1,4])
    go = Placeholder(dtype=bool, shape=[])
    start = Const(0)
    enter = Enter(x, frame_name="loop")
    enter_i = Enter(start, frame_name="loop")
    enter_go = Enter(go, frame_name="loop", is_constant=true)
    merge = Merge(enter, next)
    merge_i = Merge(enter_i, next_i)
    cond = LoopCond(enter_go)
    switch = Switch(merge, cond)
    switch_i = Switch(merge_i, cond)
    axis = Const(0, ^merge)
    one = Const(1, ^merge)
    doubled = ConcatV2(switch:1, switch:1, axis)
    i = AddV2(switch_i:1, one)
    next = NextIteration(doubled)
    next_i = NextIteration(i)
    exit = Exit(switch)
    exit_i = Exit(switch_i)
    after = Shape(exit)
"""


def test_a_v1_loop_keeps_only_what_holds_in_every_iteration():
    assert describe(GROWING_LOOP, "doubled", "i", "exit_i", "after") == [
        "f32[?,4]",
        "i32[]",
        "i32[]",
        "i32[2]=?,4",
    ]


CONDITIONAL = """
    p = Placeholder(dtype=bool, shape=[])
    x = Placeholder(dtype=f32, shape=[2,4])
    switch = Switch(x, p)
    pivot = Identity(switch:1)
    other = Const(f32[3,4]{0}, ^pivot)
    merge = Merge(switch, other)
"""


@pytest.mark.parametrize(
    ("inputs", "merged"),
    [({}, "f32[?,4]"), ({"p": value(False, bool)}, "f32[2,4]"), ({"p": value(True, bool)}, None)],
)
def test_a_merge_ignores_the_branch_that_a_known_predicate_rules_out(inputs, merged):
    shapes = infer_shapes(parse(CONDITIONAL), inputs)
    assert str(shapes[TensorRef("merge")].type) == (merged or "f32[3,4]")
    assert shapes[TensorRef("pivot")].shape == (2, 4)


BRANCHES = """
    p = Placeholder(dtype=bool, shape=[])
    index = Placeholder(dtype=i32, shape=[])
    x = Placeholder(dtype=f32, shape=[2,4])
    y = If(p, x, then_branch=@same, else_branch=@twice, Tout=[f32])
    z = Case(index, x, branches=[@same, @twice], Tout=[f32])
    w = PartitionedCall(y, f=@twice, Tout=[f32])
    function same(a: f32) -> (r: f32) {
        return a
    }
    function twice(a: f32) -> (r: f32) {
        axis = Const(0)
        r = ConcatV2(a, a, axis)
        return r
    }
"""


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ({}, ["f32[?,4]", "f32[?,4]"]),
        ({"p": value(True, bool), "index": value(0)}, ["f32[2,4]", "f32[2,4]"]),
        ({"p": value(False, bool), "index": value(-5)}, ["f32[4,4]", "f32[4,4]"]),
    ],
)
def test_if_and_case_give_what_the_branches_that_may_run_agree_on(inputs, expected):
    assert describe(BRANCHES, "y", "z", **inputs) == expected


def test_each_call_site_has_its_own_view_of_a_body():
    shapes = infer_shapes(parse(BRANCHES))
    assert shapes.call("y", "twice")[TensorRef("r")].shape == (4, 4)
    assert shapes.call("w", "twice")[TensorRef("r")].shape == (None, 4)


LIST_LOOP = """
    x = Placeholder(dtype=f32, shape=[3,?])
    unknown = Const(-1)
    zero = Const(0)
    n = Const(5)
    list = TensorListReserve(unknown, n, element_dtype=f32)
    loop = While(zero, n, x, list, cond=@cond, body=@body)
    stacked = TensorListStack(loop:3, unknown, element_dtype=f32)
    function cond(i: i32, n: i32, x: f32, list: variant) -> (go: bool) {
        go = Less(i, n)
        return go
    }
    function body(i: i32, n: i32, x: f32, list: variant) -> (a: i32, b: i32, c: f32, d: variant) {
        one = Const(1)
        next = AddV2(i, one)
        filled = TensorListSetItem(list, i, x)
        return next, n, x, filled
    }
"""


def test_a_while_keeps_its_invariants_and_the_elements_of_its_lists():
    assert describe(LIST_LOOP, "loop:0", "loop:1", "stacked") == ["i32[]", "i32[]=5", "f32[5,3,?]"]
    assert show(infer_shapes(parse(LIST_LOOP)).call("loop", "cond")[TensorRef("go")]) == "bool[]"


def test_a_list_of_unlike_elements_keeps_what_they_share():
    text = """
        a = Placeholder(dtype=f32, shape=[2,4])
        b = Placeholder(dtype=f32, shape=[3,4])
        unknown = Const(-1)
        empty = EmptyTensorList(unknown, unknown, element_dtype=f32)
        one = TensorListPushBack(empty, a)
        two = TensorListPushBack(one, b)
        popped = TensorListPopBack(two, unknown, element_dtype=f32)
        length = TensorListLength(popped)
    """
    assert describe(text, "popped:1", "length") == ["f32[?,4]", "i32[]=1"]


def test_a_pop_has_the_shape_of_every_push_whatever_the_file_order():
    text = """
        limit = Const(-1)
        stack = StackV2(limit, elem_type=f32)
        pop = StackPopV2(stack, elem_type=f32)
        a = Placeholder(dtype=f32, shape=[2,4])
        b = Placeholder(dtype=f32, shape=[3,4])
        first = StackPushV2(stack, a)
        second = StackPushV2(stack, b)
    """
    assert describe(text, "pop") == ["f32[?,4]"]


def test_a_variables_shape_follows_its_handle_into_a_function():
    text = """
        table = VarHandleOp(dtype=f32, shape=[10,4])
        rows = StatefulPartitionedCall(table, f=@look_up, Tout=[f32])
        old = VariableV2(dtype=f32, shape=[3])
        updated = AssignAdd(old, old)
        function look_up(table: resource) -> (rows: f32) {
            ids = Const([1,2])
            rows = ResourceGather(table, ids, dtype=f32)
            return rows
        }
    """
    assert describe(text, "rows", "updated") == ["f32[2,4]", "f32[3]"]


def test_a_broken_graph_has_unknown_shapes_and_raises_nothing():
    text = """
        x = Placeholder(dtype=f32, shape=[2,3])
        five = Const([5])
        misfit = Reshape(x, five)
        orphan = Identity(missing, T=f32)
        short = Transpose(x, T=f32)
        foreign = MadeUp(x)
        a = Identity(b, T=f32)
        b = Identity(a, T=f32)
        lost = PartitionedCall(x, f=@absent, Tout=[f32])
        endless = PartitionedCall(x, f=@again, Tout=[f32])
        sound = Identity(x)
        function again(a: f32) -> (r: f32) {
            r = PartitionedCall(a, f=@again, Tout=[f32])
            return r
        }
    """
    shapes = infer_shapes(parse(text))
    for name in ("misfit", "orphan", "short", "foreign", "a", "lost", "endless", "missing"):
        assert shapes[TensorRef(name)].shape is None
    assert shapes[TensorRef("sound")].shape == (2, 3)


def test_a_chain_far_deeper_than_pythons_stack_is_followed():
    first = parse("n0 = Placeholder(dtype=f32, shape=[2])")["n0"]
    rest = [Node(f"n{i + 1}", "Identity", (TensorRef(f"n{i}"),)) for i in range(5000)]
    assert infer_shapes(Graph.of([*rest[::-1], first]))[TensorRef("n5000")].shape == (2,)


def test_a_rewrite_learns_the_shapes_of_the_nodes_that_it_builds():
    graph = parse(RESHAPE)
    build = Builder(graph)
    shapes = infer_shapes(graph).follow(build)
    padded = build.op("Pad", TensorRef("y"), [[0, 0], [1, 2]])
    assert shapes[padded].shape == (None, 27)
    shapes.assume(padded, f32(8, 27))
    assert shapes[build.op("Transpose", padded, [1, 0])].shape == (27, 8)


def test_nodes_can_be_added_one_at_a_time():
    graph = parse(RESHAPE)
    shapes = Shapes(graph)
    assert [shapes.add(node)[0].shape for node in graph.order][-1] == (None, 24)
