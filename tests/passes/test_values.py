import contextlib
import math

import numpy as np
import pytest

from jitscope.graph import Builder, DType, JitscopeError, TensorRef
from jitscope.ops import OpContext, evaluate
from jitscope.ops.sizes import symbolic
from jitscope.ops.sizes.polynomials import Interval, SizeSource
from jitscope.passes.rewriting.padding import infer_values
from support.bounded import specialized

SIZES = """
    n = Placeholder(dtype=i32, shape=[])
    zero = Const(0)
    one = Const(1)
    two = Const(2)
    five = Const(5)
    ten = Const(10)
    row = Placeholder(dtype=f32, shape=[8])
    t = XlaSetDynamicDimensionSize(row, zero, n)
    d = Size(t)
    table = Placeholder(dtype=f32, shape=[2,3])
    rows = XlaSetDynamicDimensionSize(table, zero, n)
    shape = Shape(rows)
    ab = Unpack(shape, num=2)
"""


def value_of(lines, functions=""):
    graph = specialized(functions + SIZES + lines.replace(";", "\n") + "\nreturn y")
    return infer_values(graph).of(graph.outputs[0])


@pytest.mark.parametrize(
    ("lines", "lower", "upper"),
    [
        ("y = Sub(ten, d)", 2, 10),
        ("e = Mul(two, d); y = AddV2(e, one)", 1, 17),
        ("y = Minimum(d, five)", 0, 5),
        ("y = Minimum(n, five)", -math.inf, 5),
        ("y = Maximum(n, five)", 5, math.inf),
        ("m = Const(-1); e = Mul(d, m); y = AddV2(ten, e)", 2, 10),
        ("y = FloorMod(d, five)", 0, 4),
        ("y = FloorDiv(d, two)", 0, 4),
        ("e = Sub(d, five); y = Abs(e)", 0, 5),
        ("y = Sub(ab:1, ab)", 1, 3),
        ("y = Div(ab:1, ab)", 1, 3),
        ("y = Div(ab, n)", -math.inf, math.inf),
        ("y = XlaSetBound(n, five)", -math.inf, 5),
        ("y = XlaSetBound(d, ten)", 0, 8),
        ("p = Less(n, two); y = SelectV2(p, d, ten)", 0, 10),
        (
            "f = Cast(d, DstT=f32); h = Const(0.3); g = Mul(f, h);"
            "c = Ceil(g); y = Cast(c, DstT=i32)",
            0,
            3,
        ),
        ("z = Const(0.0); p = Greater(t, z); c = Cast(p, DstT=i32); y = Sum(c, zero)", 0, 8),
    ],
)
def test_a_dynamic_scalar_has_sound_and_tight_bounds(lines, lower, upper):
    value = value_of(lines)
    assert (value.dynamic, value.lower, value.upper) == (True, lower, upper)


def test_a_shape_is_dynamic_only_along_its_bounded_axes():
    value = value_of("y = Identity(shape)")
    assert value.dynamic.tolist() == [True, False]
    assert (value.lower.tolist(), value.bound.tolist()) == ([0, 3], [2, 3])
    assert value.origin == "'n'"


@pytest.mark.parametrize(("last", "upper"), [("a", 3), ("sum", 6)])
def test_sums_cancel_before_they_are_bounded(last, upper):
    value = value_of(
        f"""k = Placeholder(dtype=i32, shape=[]); both = XlaSetDynamicDimensionSize(rows, one, k)
        s = Shape(both); again = Shape(both); a = GatherV2(again, zero, zero); u = Unpack(s, num=2)
        gap = Sub(u:1, u); sum = AddV2(u:1, u); y = AddV2(gap, {last})"""
    )
    assert value.upper == upper


@pytest.mark.parametrize(
    ("lines", "dynamic"),
    [
        ("c = Const([1,2]); p = Const([[0,1]]); y = PadV2(c, p, n)", [False, False, True]),
        ("c = Const([1,2]); f = Pack(n, n); s = Pack(c, f); y = Sum(s, one)", [False, True]),
        ("v = Pack(n, two); i = Const([1,0,1]); y = GatherV2(v, i, zero)", [False, True, False]),
        ("v = Const([1,2]); i = Pack(n); y = GatherV2(v, i, zero)", [True]),
        ("p = Const([true,false]); a = Pack(one, n); y = Select(p, a, a)", [False, True]),
        ("p = Less(n, two); y = SelectV2(p, row, row)", [True] * 8),
        ("r = Rank(rows); y = Pack(r, d)", [False, True]),
    ],
)
def test_being_dynamic_moves_with_the_element(lines, dynamic):
    assert value_of(lines).dynamic.tolist() == dynamic


def test_values_sorted_by_fed_keys_each_get_the_overall_range():
    value = value_of(
        """keys = Placeholder(dtype=f32, shape=[17]); k = Const(17); all = Range(zero, k, one)
        order = TopKV2(keys, k); y = GatherV2(all, order:1, zero)"""
    )
    assert value.dynamic.all()
    assert value.bound.tolist() == [16] * 17


def returning(name, number):
    return f"function {name}(a: i32) -> (r: i32) {{\nr = Const({number})\nreturn r\n}}\n"


@pytest.mark.parametrize(
    ("predicate", "second", "constant", "upper"),
    [("n", 1, 1, 1), ("n", 2, None, 2), ("zero", 2, 1, 1)],
)
def test_a_conditional_is_static_where_the_branches_that_may_run_agree(
    predicate, second, constant, upper
):
    value = value_of(
        f"p = Less({predicate}, two); y = StatelessIf(p, n, then_branch=@f, else_branch=@g)",
        returning("f", 1) + returning("g", second),
    )
    assert (value.constant, value.upper) == (constant, upper)


def test_a_call_is_its_callee_with_the_arguments_substituted():
    double = "function f(a: i32) -> (r: i32) {\nr = AddV2(a, a)\nreturn r\n}\n"
    assert value_of("y = PartitionedCall(d, f=@f)", double).upper == 16


def test_a_huge_tensor_is_unknown_but_its_size_is_not():
    lines = "s = Const([1001,1000]); big = Fill(s, one);"
    assert value_of(lines + "a = Const([0,1]); y = Max(big, a)").bound is None
    assert value_of(lines + "y = Size(big)").constant == 1_001_000


def test_a_deep_graph_needs_no_recursion():
    chain = ";".join(f"v{i + 1} = AddV2(v{i}, one)" for i in range(1500))
    assert value_of(f"v0 = Identity(d); {chain}; y = Identity(v1500)").upper == 1508


BINARY = ["AddV2", "Sub", "Mul", "Minimum", "Maximum", "FloorDiv", "FloorMod", "TruncateDiv", "Mod"]
UNARY = ["Neg", "Abs", "Square", "Sign"]
COMPARISONS = ["Less", "LessEqual", "Greater", "GreaterEqual", "Equal", "NotEqual"]


def random_graph(random):
    """Arithmetic on two fed vectors, of which the first is clipped on both sides."""
    fed = specialized("\n".join(f"{x} = Placeholder(dtype=i32, shape=[3])" for x in "ab"))
    build = Builder(fed)
    low, high = sorted(random.integers(-6, 7, 2).tolist())
    pool = [
        build.op("Minimum", build.op("Maximum", TensorRef("a"), low), high),
        build.op(random.choice(["Minimum", "Maximum"]), TensorRef("b"), 2),
        build.const(random.integers(-4, 5, 3), DType.INT32),
    ]
    for _ in range(8):
        x, y, z = (pool[at] for at in random.integers(0, len(pool), 3))
        match random.integers(0, 9):
            case 0:
                new = build.op(random.choice(UNARY), x)
            case 1:
                new = build.op("SelectV2", build.op(random.choice(COMPARISONS), x, y), z, x)
            case 2:
                total = build.op(random.choice(["Sum", "Min", "Max"]), x, 0)
                new = build.op("Sub", total, build.op("ReverseV2", y, [0]))
            case 3:
                scaled = build.op("RealDiv", build.op("Cast", x, DstT=DType.FLOAT), -0.7)
                new = build.op("Cast", scaled, DstT=DType.INT32)
            case _:
                new = build.op(random.choice(BINARY), x, y)
        pool.append(new)
    return fed.edited(build.nodes.values())


def actual_values(graph, random):
    values = {node.name: random.integers(-9, 10, 3).astype(np.int32) for node in graph.arguments}
    for node in graph.order:
        if node.name not in values and all(ref.node in values for ref in node.inputs):
            with contextlib.suppress(JitscopeError):  # A division by zero has no value to check.
                inputs = [values[ref.node] for ref in node.inputs]
                (values[node.name],) = evaluate(OpContext(node), inputs)
    return values


def test_every_actual_value_lies_within_its_bounds():
    random, bounded = np.random.default_rng(0), 0
    for _ in range(120):
        graph = random_graph(random)
        values = infer_values(graph)
        for _ in range(8):
            for name, actual in actual_values(graph, random).items():
                value = values.of(TensorRef(name))
                assert np.all((value.lower <= actual) & (actual <= value.upper)), name
                assert np.all(value.dynamic | (value.known == actual)), name
                bounded += value.dynamic.any() and value.bound is not None
    assert bounded > 2000


def test_a_size_lies_within_its_limits_in_every_bucket():
    random = np.random.default_rng(1)
    sources = [SizeSource("element", TensorRef(name), 0, ()) for name in ("N", "n", "V", "v")]
    bucket, twin = symbolic.fixed(sources[0]), symbolic.fixed(sources[2], Interval())
    size = symbolic.varying(sources[1], Interval(0, bucket))
    value = symbolic.varying(sources[3], Interval(symbolic.minimum(twin, 0), twin))
    steps = [
        lambda a, b, c: a + b,
        lambda a, b, c: a - b,
        lambda a, b, c: a * b,
        lambda a, b, c: symbolic.minimum(a, b),
        lambda a, b, c: symbolic.maximum(a, b),
        lambda a, b, c: symbolic.floor_div(a, symbolic.maximum(b, 1)),
        lambda a, b, c: symbolic.floor_mod(a, symbolic.maximum(b, 1)),
        lambda a, b, c: symbolic.select(symbolic.less(a, b), c, a),
    ]
    for _ in range(150):
        n, v = random.integers(0, 7).item(), random.integers(-2, 7).item()
        numbers = [
            n + random.integers(0, 3).item(),
            n,
            v + random.integers(0, 3).item() * (v >= 0),
            v,
        ]
        read = dict(zip(sources, numbers, strict=True)).get
        pool = [(size, n), (value, v), (2, 2), (-3, -3)]
        for step in random.choice(steps, 5):
            operands = [pool[at] for at in random.integers(0, len(pool), 3)]
            formula, actual = (step(*side) for side in zip(*operands, strict=True))
            lower, upper = (
                end if isinstance(end, float) else symbolic.evaluate(end, read)
                for end in symbolic.limits(formula)
            )
            assert lower <= symbolic.evaluate(formula, read) == actual <= upper
            pool.append((formula, actual))
