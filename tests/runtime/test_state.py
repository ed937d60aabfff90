"""Variables, TensorArrays and stacks."""

import numpy as np
import pytest

from jitscope.graph import JitscopeError
from jitscope.runtime import predict, run, run_uncompiled
from support.running import evaluate_graph, marked, plan_of, program_of

SAVED = {"v": np.array([[1, 2], [3, 4], [5, 6]], np.float32)}
OPERANDS = """
    rows = Const([2, 0, 2])
    two_rows = Const([2, 0])
    cells = Const([[0, 1], [2, 0]])
    three = Const(f32[3,2]{2})
    pair = Const([10.0, 20.0])
    half = Const(0.5)
    begin = Const([1, 0])
    end = Const([2, 2])
    strides = Const([1, 1])
"""
UPDATES = [
    ("Assign", "three", [[2, 2], [2, 2], [2, 2]]),
    ("AssignAdd", "three", [[3, 4], [5, 6], [7, 8]]),
    ("AssignSub", "three", [[-1, 0], [1, 2], [3, 4]]),
    ("ScatterUpdate", "two_rows, half", [[0.5, 0.5], [3, 4], [0.5, 0.5]]),
    ("ScatterAdd", "rows, three", [[3, 4], [3, 4], [9, 10]]),
    ("ScatterSub", "rows, half", [[0.5, 1.5], [3, 4], [4, 5]]),
    ("ScatterMul", "rows, three", [[2, 4], [3, 4], [20, 24]]),
    ("ScatterDiv", "rows, three", [[0.5, 1], [3, 4], [1.25, 1.5]]),
    ("ScatterMin", "rows, three", [[1, 2], [3, 4], [2, 2]]),
    ("ScatterMax", "rows, three", [[2, 2], [3, 4], [5, 6]]),
    ("ScatterNdUpdate", "cells, pair", [[1, 10], [3, 4], [20, 6]]),
    ("ScatterNdAdd", "cells, pair", [[1, 12], [3, 4], [25, 6]]),
    (
        "StridedSliceAssign",
        "begin, end, strides, pair, shrink_axis_mask=1",
        [[1, 2], [10, 20], [5, 6]],
    ),
]
HANDLE = "v = VarHandleOp(dtype=f32, shape=[3,2])"


def both_ways(text, *steps, variables=SAVED):
    """Each step's outputs on the host, which must equal those of the marked cluster."""
    program = program_of(marked(text), *steps or [{}], variables=variables)
    plain, compiled = run_uncompiled(program), run(program, plan_of())
    assert compiled.compilations == predict(program, plan_of()).compilations > 0
    np.testing.assert_equal(compiled.outputs, plain.outputs)
    return [value.tolist() for value in plain.outputs.values()]


@pytest.mark.parametrize(("op", "operands", "expected"), UPDATES)
def test_a_reference_variable_is_updated(op, operands, expected):
    text = f"{OPERANDS}\nv = VariableV2(dtype=f32, shape=[3,2])\ny = {op}(v, {operands})\nreturn y"
    outputs = run_uncompiled(program_of(text, {}, variables=SAVED)).outputs
    assert outputs["0/y:0"].tolist() == expected
    assert SAVED["v"].tolist() == [[1, 2], [3, 4], [5, 6]]


@pytest.mark.parametrize(("op", "operands", "expected"), UPDATES)
def test_a_resource_variable_is_updated_on_the_host_and_in_a_cluster(op, operands, expected):
    op = f"{op}VariableOp" if op.startswith("Assign") else f"Resource{op}"
    text = f"""{OPERANDS}
        {HANDLE}
        update = {op}(v, {operands}) !
        y = ReadVariableOp(v, ^update, dtype=f32)
        return y
    """
    assert both_ways(text) == [expected]


def test_a_variable_is_read_in_every_way():
    text = f"""{OPERANDS}
        {HANDLE}
        same = Identity(v) !
        picked = ResourceGather(same, two_rows, dtype=f32) !
        found = ResourceGatherNd(v, cells, dtype=f32)
        shape = VariableShape(v) !
        ready = VarIsInitializedOp(v) !
        outside = ReadVariableOp(same, dtype=f32)
        return picked, found, shape, ready, outside
    """
    assert both_ways(text) == [[[5, 6], [1, 2]], [2, 5], [3, 2], True, SAVED["v"].tolist()]


COUNTER = """
    function bump(v: resource) -> (r: i32) {
        one = Const(1)
        add = AssignAddVariableOp(v, one)
        r = ReadVariableOp(v, ^add, dtype=i32)
        return r
    }
    function peek(v: resource) -> (r: i32) {
        r = ReadVariableOp(v, dtype=i32)
        return r
    }
    function is_below(i: i32, v: resource) -> (r: bool) {
        limit = Const(3)
        r = Less(i, limit)
        return r
    }
    function round(i: i32, v: resource) -> (j: i32, w: resource) {
        one = Const(1)
        called = bump(v)
        j = AddV2(i, one, ^called)
        return j, v
    }
"""


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ("StatefulPartitionedCall(v, f=@bump, Tout=[i32])", [11, 12, 13]),
        ("If(p, v, then_branch=@bump, else_branch=@peek, Tout=[i32])", [11, 11, 12]),
        ("Case(p, v, branches=[@peek, @bump], Tout=[i32])", [11, 11, 12]),
        ("While(p, v, cond=@is_below, body=@round)", [12, 15, 17]),
    ],
)
def test_a_variable_keeps_what_a_function_wrote_from_step_to_step(node, expected):
    text = f"""
        p = Placeholder(dtype=i32, shape=[])
        v = VarHandleOp(dtype=i32, shape=[])
        node = {node} !
        y = ReadVariableOp(v, ^node, dtype=i32) !
        return y
        {COUNTER}
    """
    steps = ({"p": p} for p in (1, 0, 1))
    assert both_ways(text, *steps, variables={"v": np.array(10, np.int32)}) == expected


def test_handles_with_one_shared_name_are_one_variable():
    text = """
        a = VarHandleOp(dtype=i32, shape=[], shared_name="v")
        b = VarHandleOp(dtype=i32, shape=[], shared_name="v")
        k = Const(4)
        before = VarIsInitializedOp(b) !
        write = AssignVariableOp(a, k, ^before) !
        y = ReadVariableOp(b, ^write, dtype=i32) !
        return before, y
    """
    assert both_ways(text, {}, {}, variables={}) == [False, 4, True, 4]


def test_a_variable_with_no_saved_value_is_seeded_with_a_warning():
    text = marked(f"{HANDLE}\ny = ReadVariableOp(v, dtype=f32) !\nreturn y")
    plain, compiled = run_uncompiled(program_of(text, {})), run(program_of(text, {}, {}), plan_of())
    assert "No value is saved for the variable 'v'" in plain.warnings[0]
    assert (compiled.compilations, compiled.warnings) == (1, plain.warnings)
    assert compiled.outputs["1/y:0"].tolist() == plain.outputs["0/y:0"].tolist()


def test_a_scatter_outside_a_variable_is_an_error():
    text = f"""{OPERANDS}
        v = Variable(dtype=f32, shape=[2,2])
        y = ScatterAdd(v, rows, three)
        return y
    """
    with pytest.raises(JitscopeError, match=r"'y'.*Scatter.*index 2 is out of range"):
        evaluate_graph(text)


def with_array(lines, options=""):
    return f"""
        zero = Const(0)
        one = Const(1)
        two = Const(2)
        x = Const([[1.0, 2.0], [3.0, 4.0]])
        back = Const([1, 0])
        array = TensorArrayV3(two, dtype=f32{options})
        {lines}
        return y
    """


SCATTERED = "full = TensorArrayScatterV3(array, back, x, array:1)\n"


@pytest.mark.parametrize(
    ("lines", "options", "expected"),
    [
        (SCATTERED + "y = TensorArrayReadV3(array, zero, full, dtype=f32)", "", [3, 4]),
        (SCATTERED + "y = TensorArrayGatherV3(array, back, full, dtype=f32)", "", [[1, 2], [3, 4]]),
        (SCATTERED + "y = TensorArrayConcatV3(array, full, dtype=f32)", "", [3, 4, 1, 2]),
        ("y = TensorArrayReadV3(array, one, array:1, dtype=f32)", ", element_shape=[2]", [0, 0]),
        (
            "w = TensorArrayWriteV3(array, two, x, array:1)\ny = TensorArraySizeV3(array, w)",
            ", dynamic_size=true",
            3,
        ),
        (
            """lengths = Const(i64[2]{0, 2})
            w = TensorArraySplitV3(array, x, lengths, array:1)
            joined = TensorArrayConcatV3(array, w, dtype=f32)
            y = Identity(joined:1)""",
            "",
            [0, 2],
        ),
        (
            """row = Const([5.0, 6.0])
            full = TensorArrayScatterV3(array, back, x, array:1)
            grad = TensorArrayGradV3(array, full, source="gradients")
            again = TensorArrayGradV3(array, full, source="gradients")
            a = TensorArrayWriteV3(grad, one, row, grad:1)
            b = TensorArrayWriteV3(again, one, row, a)
            y = TensorArrayGatherV3(grad, back, b, dtype=f32)""",
            "",
            [[10, 12], [0, 0]],
        ),
    ],
)
def test_a_tensor_array_holds_what_was_put_in(lines, options, expected):
    assert evaluate_graph(with_array(lines, options))[0].tolist() == expected


@pytest.mark.parametrize(
    ("lines", "fault"),
    [
        ("y = TensorArrayWriteV3(array, two, x, array:1)", "index 2 is outside"),
        (SCATTERED + "y = TensorArrayWriteV3(array, one, x, full)", "already been written"),
        ("y = TensorArrayReadV3(array, one, array:1, dtype=f32)", "never written"),
        (
            SCATTERED + "a = TensorArrayReadV3(array, one, full, dtype=f32)\n"
            "y = TensorArrayReadV3(array, one, full, ^a, dtype=f32)",
            "cleared by an earlier read",
        ),
    ],
)
def test_misuse_of_a_tensor_array_names_the_node(lines, fault):
    with pytest.raises(JitscopeError, match=f"'y'.*{fault}"):
        evaluate_graph(with_array(lines))


STACK = """
    size = Placeholder(dtype=i32)
    one = Const(1)
    two = Const(2)
    stack = StackV2(size, elem_type=i32)
    a = StackPushV2(stack, one)
    b = StackPushV2(stack, two, ^a)
    c = StackPopV2(stack, ^b, elem_type=i32)
    d = StackPopV2(stack, ^c, elem_type=i32)
    e = StackPopV2(stack, ^d, elem_type=i32)
"""


def test_a_stack_gives_the_last_item_first():
    assert evaluate_graph(STACK + "return c, d", size=-1) == [2, 1]


@pytest.mark.parametrize(("size", "fault"), [(1, "'b'.*full"), (2, "'e'.*empty")])
def test_a_full_or_empty_stack_is_an_error(size, fault):
    with pytest.raises(JitscopeError, match=fault):
        evaluate_graph(STACK + "return e", size=size)
