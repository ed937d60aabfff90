from jitscope.graph import Constant
from jitscope.graph.text import format_attr
from support.op_cases import GraphCase, array, floats, ints


def literal(value):
    return format_attr(Constant.of(value))


def on_variables(op, variables, operands=(), attrs="", results=0, **options):
    """One op on variables. The outputs are their last values, then its own."""
    names = [f"v{n}" for n in range(len(variables))]
    lines = [
        f"{name} = VarHandleOp(dtype={Constant.of(x).dtype.short}, shape={list(x.shape)}, "
        f'shared_name="{name}", _jitscope_value={literal(x)})'
        for name, x in zip(names, variables, strict=True)
    ]
    lines += (f"x{n} = Const({literal(x)})" for n, x in enumerate(operands))
    arguments = [*names, *(f"x{n}" for n in range(len(operands))), *filter(None, [attrs])]
    lines.append(f"step = {op}({', '.join(arguments)})")
    lines += (
        f"last_{name} = ReadVariableOp({name}, ^step, dtype={Constant.of(x).dtype.short})"
        for name, x in zip(names, variables, strict=True)
    )
    outputs = [*(f"last_{name}" for name in names), *(f"step:{n}" for n in range(results))]
    return GraphCase("\n".join([*lines, f"op = IdentityN({', '.join(outputs)})"]), **options)


GRADIENT, TABLE, ROWS = floats(2, 3, seed=9), floats(3, 2), array([2, 0], "i32")
STATE = array([-300, 4, 77], "i64")
PHILOX = array(1, "i64")


def optimizer(name, slots, *operands, attrs=""):
    """`...` stands for the gradient."""
    held = [floats(2, 3), *(floats(2, 3, low=n, high=n + 1) for n in range(slots))]
    given = [
        GRADIENT if x is ... else array(x, "f32" if isinstance(x, float) else "i64")
        for x in operands
    ]
    return on_variables(f"ResourceApply{name}", held, given, attrs)


def draw(op, dtype, *ends, **options):
    operands = [PHILOX, array([2, 3], "i32"), *ends]
    return on_variables(op, [STATE], operands, f"dtype={dtype}", 1, through_xla=False, **options)


FUNCTIONS = """
    function twice_{0}(a: f32) -> (b: f32) {{
      sum = AddV2(a, a)
      return sum
    }}
    function negated_{0}(a: f32) -> (b: f32) {{
      minus = Neg(a)
      return minus
    }}
    function small_{0}(a: f32) -> (b: bool) {{
      limit = Const(20.0)
      holds = Less(a, limit)
      return holds
    }}
"""
CALLS = {
    ("If", "StatelessIf"): "no, x, then_branch=@twice_{0}, else_branch=@negated_{0}",
    ("Case", "StatelessCase"): "one, x, branches=[@negated_{0}, @twice_{0}]",
    ("While", "StatelessWhile", "XlaWhile"): "x, cond=@small_{0}, body=@twice_{0}",
    ("PartitionedCall", "StatefulPartitionedCall"): "x, f=@twice_{0}",
}


def call(op, arguments):
    return GraphCase(f"""
        x = Const(1.5)
        no = Const(false)
        one = Const(1)
        y = {op}({arguments.format(op)})
        op = IdentityN(y)
        {FUNCTIONS.format(op)}
    """)


OPERANDS = """
    x = Const([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0], [7.0, 8.0]])
    row = Const([9.0, 10.0])
    pair = Const([2])
    pairs = Const([2, 2])
    halves = Const(i64[2]{2, 2})
    some = Const([2, 0])
    all = Const([3, 2, 1, 0])
    zero = Const(0)
    one = Const(1)
    two = Const(2)
    four = Const(4)
"""

CASES = [
    optimizer("GradientDescent", 0, 0.1, ...),
    optimizer("ProximalGradientDescent", 0, 0.1, 4.0, 0.3, ...),
    *(
        optimizer(name, 1, 0.1, ..., 0.9, attrs=f"use_nesterov={flag}")
        for name in ["Momentum", "KerasMomentum"]
        for flag in ["true", "false"]
    ),
    optimizer("Adagrad", 1, 0.1, ...),
    optimizer("AdagradV2", 1, 0.1, 0.01, ..., attrs="update_slots=false"),
    optimizer("ProximalAdagrad", 1, 0.1, 4.0, 0.3, ...),
    optimizer("AdagradDA", 2, ..., 0.1, 0.2, 0.3, 3),
    optimizer("Adadelta", 2, 0.1, 0.9, 0.01, ...),
    optimizer("Adam", 2, 0.8, 0.95, 0.1, 0.9, 0.99, 0.01, ...),
    optimizer("Adam", 2, 0.8, 0.95, 0.1, 0.9, 0.99, 0.01, ..., attrs="use_nesterov=true"),
    optimizer("AdaMax", 2, 0.8, 0.1, 0.9, 0.99, 0.01, ...),
    optimizer("RMSProp", 2, 0.1, 0.9, 0.5, 0.01, ...),
    optimizer("CenteredRMSProp", 3, 0.1, 0.9, 0.5, 0.01, ...),
    optimizer("Ftrl", 2, ..., 0.1, 2.0, 0.3, -0.5),
    optimizer("FtrlV2", 2, ..., 0.1, 2.0, 0.3, 0.2, -0.7, attrs="multiply_linear_by_lr=true"),
    optimizer("AddSign", 1, 0.1, 1.0, 0.7, 0.9, ...),
    optimizer("PowerSign", 1, 0.1, 1.2, 0.7, 0.9, ...),
    *(
        on_variables(f"Assign{how}VariableOp", [TABLE], [floats(3, 2, seed=1)])
        for how in ["", "Add", "Sub"]
    ),
    *(
        on_variables(f"ResourceScatter{how}", [TABLE], [ROWS, floats(2, 2)])
        for how in ["Add", "Sub", "Mul", "Div", "Min", "Max", "Update"]
    ),
    *(
        on_variables(f"ResourceScatterNd{how}", [TABLE], [ROWS[:, None], floats(2, 2)])
        for how in ["Add", "Sub", "Update"]
    ),
    on_variables(
        "ResourceStridedSliceAssign", [TABLE], [*array([[1], [3], [1]], "i32"), floats(2, 2)]
    ),
    on_variables("ResourceGather", [TABLE], [ROWS], "dtype=f32", 1),
    on_variables("VariableShape", [TABLE], results=1),
    on_variables("VarIsInitializedOp", [TABLE], results=1),
    on_variables(
        "ReadVariableXlaSplitND", [TABLE], [], "T=f32, N=2, num_splits=[2,1], paddings=[1,0]", 2
    ),
    on_variables(
        "AssignVariableXlaConcatND",
        [TABLE],
        [floats(3, 1), floats(3, 1, seed=1)],
        "num_concats=[1,2]",
    ),
    on_variables("RngSkip", [STATE], [PHILOX, array(2, "i64")]),
    on_variables("RngReadAndSkip", [STATE], [array(1, "i32"), array(2, "u64")], results=1),
    draw("StatefulUniform", "f32"),
    draw("StatefulStandardNormalV2", "f32"),
    draw("StatefulUniformFullInt", "u32"),
    draw("StatefulUniformInt", "i32", *ints(2, low=3, high=4) * array([-1, 9], "i32")),
    draw("StatefulTruncatedNormal", "f32", compared=1),
    *(call(op, arguments) for ops, arguments in CALLS.items() for op in ops),
    GraphCase(f"""{OPERANDS}
        yes = Const(true)
        check = Assert(yes, x)
        nothing = NoOp(^check)
        trigger = ControlTrigger(^nothing)
        size = XlaSetBound(two, four)
        cut = XlaSetDynamicDimensionSize(x, zero, size)
        whole = XlaRemoveDynamicDimensionSize(cut, zero)
        sum = Sum(cut, zero)
        op = IdentityN(sum, whole, ^trigger)
    """),
    GraphCase(f"""{OPERANDS}
        empty = EmptyTensorList(pair, four, element_dtype=f32)
        pushed = TensorListPushBack(empty, row)
        length = TensorListLength(written)
        popped = TensorListPopBack(pushed, pair, element_dtype=f32)
        reserved = TensorListReserve(pair, two, element_dtype=f32)
        written = TensorListSetItem(reserved, one, row)
        stacked = TensorListStack(written, pair, element_dtype=f32)
        rows = TensorListFromTensor(x, pair)
        item = TensorListGetItem(rows, two, pair, element_dtype=f32)
        gathered = TensorListGather(rows, some, pair, element_dtype=f32)
        shape = TensorListElementShape(rows, shape_type=i32)
        parts = TensorListSplit(x, pairs, halves)
        joined = TensorListConcatV2(parts, pairs, halves, element_dtype=f32)
        op = IdentityN(length, popped:1, stacked, item, gathered, shape, joined)
    """),
    GraphCase(f"""{OPERANDS}
        rows = TensorArrayV3(four, dtype=f32)
        filled = TensorArrayScatterV3(rows, all, x, rows:1)
        item = TensorArrayReadV3(rows, one, filled, dtype=f32)
        gathered = TensorArrayGatherV3(rows, some, filled, dtype=f32)
        size = TensorArraySizeV3(rows, filled)
        gradient = TensorArrayGradV3(rows, filled, source="gradients")
        written = TensorArrayWriteV3(gradient, one, row, gradient:1)
        back = TensorArrayReadV3(gradient, one, written, dtype=f32)
        parts = TensorArrayV3(two, dtype=f32)
        split = TensorArraySplitV3(parts, x, halves, parts:1)
        joined = TensorArrayConcatV3(parts, split, dtype=f32)
        closed = TensorArrayCloseV3(parts, ^joined)
        op = IdentityN(item, gathered, size, back, joined, ^closed)
    """),
    GraphCase(f"""{OPERANDS}
        stack = StackV2(two, elem_type=f32)
        pushed = StackPushV2(stack, row)
        popped = StackPopV2(stack, ^pushed, elem_type=f32)
        closed = StackCloseV2(stack, ^popped)
        op = IdentityN(popped, ^closed)
    """),
]
