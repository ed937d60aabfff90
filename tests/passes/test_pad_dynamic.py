import pickle

import numpy as np
import pytest

from jitscope import runtime
from jitscope.graph import JitscopeError, NotConstantError, TensorRef, UnsupportedError
from jitscope.passes import PassChoice, make_plan
from jitscope.passes.rewriting.padding.records import meters
from jitscope.passes.xla.pad_dynamic import pad_dynamic
from support.bounded import CompiledOnce, padded, result_types, specialized
from support.compiling import Compiled, stages
from support.corpus import cases

START = """
    buffer = Placeholder(dtype=f32, shape=[8])
    n = Placeholder(dtype=i32, shape=[])
    zero = Const(0)
    one = Const(1)
    four = Const(4)
    x = XlaSetDynamicDimensionSize(buffer, zero, n)
"""
EIGHT = list(range(1, 9))


def graph(lines, functions=""):
    return functions + START + lines.replace(";", "\n") + "\nreturn y"


def test_a_cluster_with_nothing_bounded_is_left_as_it_is():
    plain = specialized("""
        x = Placeholder(dtype=f32, shape=[2,3])
        i = Placeholder(dtype=i32, shape=[2])
        size = Const([1,1])
        shape = Shape(x)
        same = Reshape(x, shape)
        y = Slice(same, i, size)
        return y
    """)
    assert pad_dynamic(plain).graph is plain


def test_the_textbook_answers_for_three_real_cells_followed_by_nan():
    compiled = CompiledOnce(
        START
        + """
        axes = Const([0])
        back = Const([-1])
        step = Const([1])
        two = Const(2)
        nine = Const([9.0])
        around = Const([[1,1]])
        sum = Sum(x, zero)
        mean = Mean(x, zero)
        least = ArgMin(x, zero)
        soft = Softmax(x)
        reverse = ReverseV2(x, axes)
        scan = Cumsum(x, zero, reverse=true)
        joined = ConcatV2(x, nine, zero)
        top = TopKV2(x, two)
        pad = Pad(x, around)
        last = StridedSlice(x, back, back, step, shrink_axis_mask=1)
        return sum, mean, least, reverse, scan, joined, top, top:1, pad, last, soft
        """
    )
    *exact, soft = (y.tolist() for y in compiled(buffer=[3, 1, 2, *[np.nan] * 5], n=3))
    assert exact == [
        6,
        2,
        1,
        [2, 1, 3],
        [6, 3, 2],
        [3, 1, 2, 9],
        [3, 2],
        [0, 2],
        [0, 3, 1, 2, 0],
        2,
    ]
    assert soft == pytest.approx([0.66524, 0.09003, 0.24473], abs=1e-5)


def test_same_padding_follows_the_run_time_size():
    compiled = CompiledOnce(
        START
        + """
        shape = Const([1,1,-1,1])
        image = Reshape(x, shape)
        kernel = Const(f32[1,3,1,1]{1,1,1})
        conv = Conv2D(image, kernel, strides=[1,1,2,1], padding="SAME")
        pool = AvgPool(image, ksize=[1,1,3,1], strides=[1,1,2,1], padding="SAME")
        return conv, pool
        """
    )
    conv, pool = (y.ravel().tolist() for y in compiled(buffer=EIGHT, n=4))
    assert (conv, pool) == ([6, 7], pytest.approx([2, 3.5]))
    assert compiled(buffer=EIGHT, n=5)[0].ravel().tolist() == [3, 9, 9]


SLICE = "z = Const([0]); e = Pack(size); s = Const([1]); y = StridedSlice(buffer, z, e, s)"
FIRST = "begin = Const([0]); sizes = Pack(size); y = Slice(buffer, begin, sizes)"


@pytest.mark.parametrize(
    ("lines", "type_"),
    [
        (f"size = Const(3); {SLICE}", "f32[3]"),
        (f"size = Const(9); {SLICE}", "f32[8]"),
        (f"b = XlaSetBound(n, four); size = Maximum(b, zero); {SLICE}", "f32[<=4]"),
        (f"b = XlaSetBound(n, four); size = Maximum(b, zero); {FIRST}", "f32[<=4]"),
        (f"size = XlaSetBound(n, four); {SLICE}", "f32[<=4]"),
        (f"size = XlaSetBound(n, four); {FIRST}", "f32[<=4]"),
        (f"b = Const(20); size = XlaSetBound(n, b); {FIRST}", "f32[<=8]"),
        (f"size = Identity(n); {FIRST}", "f32[<=8]"),
        ("b = XlaSetBound(n, four); s = Pack(b, four); y = Fill(s, one)", "i32[<=4,4]"),
        ("y = Where(buffer)", "i64[<=8,1]"),
        ("y = XlaRemoveDynamicDimensionSize(x, zero)", "f32[8]"),
        (
            "b = Pack(n); k = Const([3]); e = AddV2(b, k); s = Const([1]);"
            "y = StridedSlice(buffer, b, e, s)",
            "f32[<=3]",
        ),
        (
            "d = Size(x); t = Const(10); r = Sub(t, d);"
            "p = Pack(zero, r); q = Pack(p); y = Pad(x, q)",
            "f32[10]",
        ),
    ],
)
def test_a_result_gets_the_tightest_bound(lines, type_):
    assert result_types(graph(lines)) == [type_]


def test_a_decision_says_when_a_bound_was_tightened_and_from_what():
    result = padded(graph(f"b = XlaSetBound(n, four); size = Maximum(b, zero); {FIRST}"))
    assert "XlaSetBound 'b' tightens a bound from 8 to 4" in result.reason_for("y")


def test_removing_a_size_exposes_the_padding_unchanged():
    compiled = CompiledOnce(graph("y = XlaRemoveDynamicDimensionSize(x, zero)"))
    assert compiled(buffer=EIGHT, n=3)[0].tolist() == EIGHT


@pytest.mark.parametrize(
    ("lines", "n", "message"),
    [
        ("y = Exp(x)", 9, "'x'.* the size 9 is outside its bound 8"),
        (f"m = Neg(n); size = XlaSetBound(m, one); {SLICE}", 2, "'y'.* size 6 .* bound 1"),
        ("y = Exp(x)", -1, "'x'.* the size -1 is outside its bound 8"),
        ("b = XlaSetBound(n, four); y = Range(zero, b, one)", 5, "'b'.* size 5 .* bound 4"),
    ],
)
def test_a_size_outside_its_bound_fails_from_inside_compiled_code(lines, n, message):
    with pytest.raises(JitscopeError, match=message):
        CompiledOnce(graph(lines))(buffer=EIGHT, n=n)


def test_a_size_without_a_bound_is_reported_and_never_guessed():
    with pytest.raises(NotConstantError, match=r"'y' \(Range\).*n → y.*unbounded"):
        padded(graph("y = Range(zero, n, one)"))


def test_an_op_without_a_rule_is_refused_by_name():
    with pytest.raises(UnsupportedError, match="no padding rule for Diag"):
        padded(graph("y = Diag(x)"))


def test_a_mask_is_made_once_and_only_for_the_op_that_needs_it():
    result = padded(graph("e = Exp(x); a = Sum(e, zero); b = Mean(e, zero); y = AddV2(a, b)"))
    (mask,) = result.graph.nodes_with_op("SelectV2")
    assert mask.inputs[1] == TensorRef("e")


def test_the_page_can_tell_real_cells_from_padding():
    result = padded(graph("e = Exp(x); y = Sum(e, zero)"))
    (output,) = pickle.loads(pickle.dumps(result.details["e"]))
    assert str(result.types[TensorRef("e")]) == "f32[<=8]"
    assert [(axis.bound, axis.origin) for axis in output.axes] == [("8", "'n'")]
    values = {TensorRef("n"): np.array(3)}
    assert (output.needs, output.measure(values)) == ((TensorRef("n"),), ((3,), (8,)))
    assert meters(result)[""].measure([np.array(3)]) == (3 + 3 + 1, 8 + 8 + 1)


def loop(body):
    return f"""
        function cond(i: i32, v: f32) -> (r: bool) {{
            two = Const(2)
            r = Less(i, two)
            return r
        }}
        function body(i: i32, v: f32) -> (j: i32, w: f32) {{
            zero = Const(0)
            one = Const(1)
            j = AddV2(i, one)
            {body.replace(";", chr(10))}
            return j, w
        }}
    """


LOOP = "w = StatelessWhile(zero, x, cond=@cond, body=@body); y = Identity(w:1)"


@pytest.mark.parametrize(
    ("body", "want"),
    [
        ("s = Sum(v, zero); w = AddV2(v, s)", [31, 32, 33]),
        ("b = Const([1]); w = StridedSlice(v, b, b, b, end_mask=1)", [3]),
    ],
)
def test_a_loop_carries_sizes_beside_its_variables(body, want):
    assert CompiledOnce(graph(LOOP, loop(body)))(buffer=EIGHT, n=3)[0].tolist() == want


def test_a_bound_that_grows_in_a_loop_is_refused():
    with pytest.raises(UnsupportedError, match="bound of its variable 1 grows"):
        padded(graph(LOOP, loop("w = ConcatV2(v, v, zero)")))


def test_a_window_at_the_loop_counter_is_bounded_by_its_length():
    body = """b = Pack(i); k = Const([3]); e = AddV2(b, k); step = Const([1])
        window = StridedSlice(v, b, e, step); s = Sum(window, zero); w = AddV2(v, s)"""
    compiled = CompiledOnce(graph(LOOP, loop(body)))
    assert compiled(buffer=EIGHT, n=3)[0].tolist() == [24, 25, 26]


BOUNDED_ARGUMENT = """
    function many(d: i32) -> (r: i32) {
        zero = Const(0)
        one = Const(1)
        r = Range(zero, d, one)
        return r
    }
    function few(d: i32) -> (r: i32) {
        r = Const([0,1])
        return r
    }
    p = Placeholder(dtype=bool, shape=[])
"""


def test_a_bounded_argument_gives_its_bound_to_the_branch():
    text = graph(
        "d = Size(x); y = StatelessIf(p, d, then_branch=@many, else_branch=@few)", BOUNDED_ARGUMENT
    )
    feeds = {"p": True, "buffer": EIGHT, "n": 3}
    passed = {stage.name: stage for stage in stages(text, None, feeds)}
    (argument,) = passed["constant-arguments"].after.body("many").arguments
    assert argument.attr("_value_bound").array == 8
    assert str(passed["pad-dynamic"].result.types[TensorRef("y")]) == "i32[<=8]"
    compiled = Compiled(text, **feeds)
    assert [compiled(), compiled(n=5), compiled(p=False)] == [
        [[0, 1, 2]],
        [[0, 1, 2, 3, 4]],
        [[0, 1]],
    ]


RECORDED = {"tensorflow": "tf_compilations", "jit-compile": "tf_jit_compile_compilations"}
DYNAMIC = [(case, pipeline) for case in cases("dynamic_*") for pipeline in RECORDED]


@pytest.mark.parametrize(
    ("case", "pipeline"), [(c, p) for c, p in DYNAMIC if c.info[RECORDED[p]]], ids=str
)
def test_data_dependent_sizes_are_predicted_to_compile_as_often_as_in_tensorflow(case, pipeline):
    result = runtime.predict(case.program, make_plan(PassChoice(pipeline)))
    assert result.compilations == case.info[RECORDED[pipeline]]


@pytest.mark.parametrize("case", cases("dynamic_*"), ids=str)
def test_data_dependent_sizes_give_tensorflows_outputs_inside_one_cluster(case):
    case.check_outputs(runtime.run(case.program, make_plan(PassChoice("jit-compile"))).outputs)
