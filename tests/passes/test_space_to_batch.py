"""Which convolutions are split, into what, and why."""

import numpy as np
import pytest

from jitscope import runtime
from jitscope.graph import JitscopeError
from jitscope.graph.text import parse
from jitscope.passes import PassChoice, make_plan
from support.running import counting_loop, evaluate_graph, program_of
from support.splitting import (
    cards,
    convert,
    converted,
    cut_of,
    runs_split,
    shape_of,
    tensor,
    window,
)


def convolution(shape, kernel, attrs, rest="return conv", op="Conv2D"):
    return f"{tensor('x', *shape)}{tensor('k', *kernel)}conv = {op}(x, k, {attrs})\n{rest}"


def line(length, taps, attrs, rest="return conv", batch=1):
    return convolution((batch, 1, length, 1), (1, taps, 1, 1), attrs, rest)


def transposed(length, taps, attrs, output, features=(1, 1), height=(1, 1)):
    return f"""
        {tensor("dy", 1, height[0], length, features[0])}
        {tensor("k", 1, taps, features[1], features[0])}
        sizes = Const([1,{height[1]},{output},{features[1]}])
        conv = Conv2DBackpropInput(sizes, k, dy, {attrs})
        return conv
    """


def gradient(stride, output):
    return line(
        40,
        3,
        window(),
        f"""
        {tensor("dy", 1, 1, output, 1)}
        sizes = Const([1,3,1,1])
        dk = Conv2DBackpropFilter(conv, sizes, dy, {window(stride=stride)})
        return dk
        """,
    )


POOL = 'y = MaxPool(conv, ksize=[1,1,2,1], strides=[1,1,2,1], padding="VALID")\nreturn y'
RESIZE = "size = Const([2,2])\ny = ResizeNearestNeighbor(conv, size)\nreturn y"


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        (line(37, 3, window((1, 1), 2)), (39, 2, 6, 3, 19)),
        (line(101, 3, window((2, 2), 1, 2)), (105, 4, 14, 14, 101)),
        (line(61, 5, window("VALID", 3, 2)), (61, 8, 9, 3, 18)),
        (transposed(29, 3, window("SAME", 2), 58), (30, 1, 4, 8, 58)),
        (line(224, 7, window((3, 3), 2), POOL), (230, 6, 32, 16, 112)),
        (line(14, 3, window()), (16, 2, 2, 2, 14)),
    ],
)
def test_a_start_has_the_padded_length_halo_and_pieces_worked_out_by_hand(text, numbers):
    cut = cut_of(converted(text), "conv")
    slide = cut.slide
    assert (slide.padded, slide.halo, cut.piece, cut.output_piece, slide.output) == numbers


def test_the_junk_is_masked_before_a_second_convolution():
    rest = f"ten = Const(10.0)\nmore = AddV2(conv, ten)\ny = Conv2D(more, k, {window()})\n"
    result = convert(line(7, 3, window(), rest + "return conv, y"), number_of_splits=2)
    x = np.arange(1, 8).reshape(1, 1, 7, 1)
    first, second = evaluate_graph(result.graph, x=x, k=np.ones((1, 3, 1, 1)))
    assert cut_of(result, "conv").piece == 5
    assert first.ravel().tolist() == [3, 6, 9, 12, 15, 18, 13]
    assert second.ravel().tolist() == [29, 48, 57, 66, 75, 76, 51]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (line(13, 3, window()), "padded width of 15 is less than 2 cells for each of 8 pieces"),
        (line(20, 7, window()), "halo of 6 is longer than a piece: the padded width of 26"),
        (line(7, 3, window("VALID", 1, 2)), "3 taps are not fewer than its 3 outputs"),
        (line(64, 3, window(), batch=9), "batch of 9 is larger than limit_on_batch_size = 8"),
        (line(64, 3, window()).replace("[1, 1, 64", "[1, 1, ?"), "'x' has no static shape"),
        (line(64, 3, window(), batch=0), "'x' is empty"),
        (transposed(30, 5, window("VALID", 2), 63), "needs a low padding of 1 or 2, not 4"),
        (transposed(20, 3, window("SAME", 2), 40), "needs a padded width of 24, not 21"),
        (transposed(44, 3, window((3, 3)), 40), "padding of the width, -1/-1, is negative"),
    ],
)
def test_a_declined_convolution_names_the_condition_with_its_numbers(text, reason):
    graph = parse(text)
    result = convert(graph)
    assert result.graph is graph
    assert reason in result.reason_for("conv")


@pytest.mark.parametrize(
    ("knob", "value", "text", "name"),
    [
        ("limit_on_batch_size", 1, line(64, 3, window(), batch=2), "conv"),
        ("number_of_splits", 16, line(20, 3, window()), "conv"),
        ("dimension_from_end_to_convert", 2, line(64, 3, window()), "conv"),
        ("count_of_dimensions_to_convert", 2, line(64, 3, window()), "conv"),
        ("disable_starting_on_small_chains", False, line(64, 3, window(), RESIZE), "conv"),
        (
            "enable_propagations_on_base_dilations",
            False,
            transposed(29, 3, window("SAME", 2), 58),
            "conv",
        ),
        ("enable_propagations_on_window_dilations", False, gradient(2, 20), "dk"),
        ("enable_propagations_on_trivial_window_dilations", False, gradient(1, 40), "dk"),
    ],
)
def test_each_knob_changes_what_is_split(knob, value, text, name):
    usual, turned = converted(text), converted(text, **{knob: value})
    assert runs_split(usual, name) != runs_split(turned, name)


def test_the_axis_knobs_choose_the_axes_and_each_axis_gets_its_own_pieces():
    text = convolution((1, 20, 50, 2), (3, 5, 2, 2), window())
    height = converted(text, dimension_from_end_to_convert=2)
    both = converted(text, count_of_dimensions_to_convert=2, number_of_splits=4)
    assert shape_of(height, "conv/pieces") == (8, 3, 50, 2)
    assert shape_of(both, "conv/pieces") == (16, 6, 14, 2)
    assert both.tags == {"conv/pieces": "N×16 H÷4 W÷4 C"}
    assert "has 2 space axes" in convert(text, dimension_from_end_to_convert=3).reason_for("conv")


def test_two_split_operands_need_no_knob_for_a_trivial_window_dilation():
    text = gradient(1, 40).replace("sizes, dy", "sizes, conv")
    result = converted(text, enable_propagations_on_trivial_window_dilations=False)
    assert runs_split(result, "dk") and not cards(result, "join")


@pytest.mark.parametrize(
    ("knob", "value", "allowed"),
    [
        ("number_of_splits", 1, "2 or more"),
        ("dimension_from_end_to_convert", 0, "1 or more"),
        ("count_of_dimensions_to_convert", 0, "1 or more"),
        ("disable_starting_on_small_chains", "maybe", "true or false"),
    ],
)
def test_a_bad_value_is_refused_with_the_allowed_range(knob, value, allowed):
    with pytest.raises(JitscopeError, match=allowed):
        make_plan(PassChoice(settings={f"space-to-batch.{knob}": value}))


@pytest.mark.parametrize(("between", "starts"), [(2, False), (3, True)])
def test_a_chain_is_small_with_up_to_two_convolutions_before_an_opaque_op(between, starts):
    names = ["conv", *(f"c{n}" for n in range(between))]
    rest = [f"c{n} = Conv2D({names[n]}, k, {window()})" for n in range(between)]
    result = converted(line(64, 3, window(), "\n".join([*rest, RESIZE.replace("conv", names[-1])])))
    assert [runs_split(result, name) for name in names] == [starts] * len(names)


def test_a_convolution_too_short_to_start_can_still_join():
    text = line(24, 1, window("SAME", 2), f"y = Conv2D(conv, k, {window()})\nreturn y")
    assert converted(text).reason_for("y").startswith("joins the chain of 'conv'")


def test_convolutions_in_a_v1_loop_keep_their_constants_in_its_frame():
    text = counting_loop(
        inputs=tensor("x", 1, 1, 20, 1) + tensor("k", 1, 3, 1, 1),
        body=f"""
            x_in = Enter(x, frame_name="loop")
            k_in = Enter(k, frame_name="loop", is_constant=true)
            x_merge = Merge(x_in, x_next, T=f32)
            x_switch = Switch(x_merge, cond)
            conv = Conv2D(x_switch:1, k_in, {window()})
            x_next = NextIteration(conv)
        """,
        exits="y = Exit(x_switch)\nreturn y",
    )
    assert runs_split(
        converted(text.replace("n = Placeholder(dtype=i32, shape=[])", "n = Const(3)")), "conv"
    )


LIBRARY = f"""
    function layer(a: f32, w: f32) -> (r: f32) {{
        inner = Conv2D(a, w, {window()})
        r = Relu(inner)
        return r
    }}
    function skip(a: f32, w: f32) -> (r: f32) {{
        r = Neg(a)
        return r
    }}
"""
CALL = "Tout=[f32], f=@layer"


def test_a_branch_is_converted_on_its_own():
    rest = f"""
        {tensor("p", dtype="bool")}
        y = StatelessIf(p, conv, k, then_branch=@layer, else_branch=@skip, Tout=[f32])
        return y
    """
    result = converted(line(40, 3, window(), rest) + LIBRARY)
    assert "pieces never cross into a function" in result.reason_for("y")
    assert [d.function for d in result.decisions if d.subject == "inner" and d.applied] == ["layer"]


def test_a_loops_body_is_compiled_in_pieces():
    text = f"""
        {tensor("x", 1, 1, 40, 1)}{tensor("k", 1, 3, 1, 1)}
        zero = Const(0)
        loop = StatelessWhile(zero, x, k, cond=@twice, body=@step)
        return loop:1

        function twice(i: i32, a: f32, w: f32) -> (more: bool) {{
            two = Const(2)
            more = Less(i, two)
            return more
        }}
        function step(i: i32, a: f32, w: f32) -> (j: i32, b: f32, same: f32) {{
            one = Const(1)
            j = AddV2(i, one)
            b = Conv2D(a, w, {window()})
            return j, b, w
        }}
    """
    feeds = {"x": np.arange(40).reshape(1, 1, 40, 1), "k": np.ones((1, 3, 1, 1))}
    plan = make_plan(PassChoice("jit-compile", also=["space-to-batch"]))
    result = runtime.run(program_of(text, feeds), plan)
    assert result.compiled_ops["ConcatV2"] == 1
    np.testing.assert_array_equal(*result.outputs.values(), *evaluate_graph(text, **feeds))


def test_a_function_called_with_two_shapes_is_left_alone():
    text = f"""
        {tensor("x", 1, 1, 40, 1)}{tensor("z", 1, 1, 50, 1)}{tensor("k", 1, 3, 1, 1)}
        a = PartitionedCall(x, k, {CALL})
        b = PartitionedCall(z, k, {CALL})
        return a, b
    """
    assert "no static shape" in converted(text + LIBRARY).reason_for("inner")


class TestUpstreamScenarios:
    """The graphs of XLA's own tests. They are large, so only their shapes are checked."""

    def large(self, rest):
        return convert(convolution((1, 258, 258, 32), (3, 3, 32, 32), window("VALID"), rest))

    def strided(self, rest):
        attrs = 'strides=[1,2,2,1], padding="SAME"'
        return convert(convolution((7, 320, 800, 3), (3, 3, 3, 32), attrs, rest))

    def test_a_lone_convolution(self):
        result = self.large("return conv")
        assert shape_of(result, "conv/pieces") == (8, 256, 33, 32)
        assert shape_of(result, "conv") == (1, 256, 256, 32)
        assert result.details["conv"].work == 264 / 256

    def test_a_transpose_is_folded_into_the_join(self):
        result = self.large("order = Const([0,2,1,3])\ny = Transpose(conv, order)\nreturn y")
        (join,) = cards(result, "join")
        assert join.nodes[-1] == "y" and runs_split(result, "y")
        assert [result.graph[name].op for name in join.nodes].count("Transpose") == 1
        assert "y/pieces" not in result.graph

    def test_a_product_over_channels_reads_the_join(self):
        result = self.large(tensor("w", 32, 32) + "y = BatchMatMulV2(conv, w)\nreturn y")
        assert runs_split(result, "conv") and not runs_split(result, "y")
        assert shape_of(result, "conv") == (1, 256, 256, 32)

    def test_a_pool_of_another_rank_behind_a_tuple_is_ignored(self):
        rest = f"""
            {tensor("z", 1, 8, 8, 8, 1)}
            both = IdentityN(conv, z)
            y = MaxPool3D(both:1, ksize=[1,2,2,2,1], strides=[1,2,2,2,1], padding="VALID")
            return both, y
        """
        assert cut_of(self.large(rest), "conv").piece == 33

    def test_a_call_reads_the_join(self):
        result = self.large(f"y = PartitionedCall(conv, k, Tout=[f32], f=@skip)\nreturn y{LIBRARY}")
        assert runs_split(result, "conv") and shape_of(result, "y") == (1, 256, 256, 32)

    @pytest.mark.parametrize("calls", [1, 2])
    def test_a_function_that_is_called_once_or_twice(self, calls):
        lines = [f"y{n} = PartitionedCall(x, k, {CALL})\n" for n in range(calls)]
        inputs = tensor("x", 1, 258, 258, 32) + tensor("k", 3, 3, 32, 32)
        result = convert(inputs + "".join(lines) + LIBRARY)
        assert runs_split(result, "inner") and len(cards(result, "join")) == 1
        assert shape_of(result, f"y{calls - 1}") == (1, 258, 258, 32)

    def test_a_batch_over_the_limit(self):
        graph = parse(convolution((2, 258, 258, 32), (3, 3, 32, 32), window("VALID")))
        assert convert(graph, limit_on_batch_size=1).graph is graph

    def test_a_small_chain(self):
        graph = parse(convolution((1, 76, 76, 64), (3, 3, 64, 64), window(), RESIZE))
        result = convert(graph, limit_on_batch_size=1)
        assert result.graph is graph
        assert "'y' (ResizeNearestNeighbor) is opaque" in result.reason_for("conv")

    def test_a_stride_and_padding(self):
        attrs = 'strides=[1,2,2,1], padding="EXPLICIT", explicit_paddings=[0,0,3,3,3,3,0,0]'
        result = convert(convolution((1, 224, 224, 3), (7, 7, 3, 64), attrs), limit_on_batch_size=4)
        assert cut_of(result, "conv").piece == 30
        assert shape_of(result, "conv/pieces") == (8, 112, 15, 64)

    def test_a_base_dilation(self):
        attrs = 'strides=[1,2,2,1], padding="SAME"'
        text = transposed(28, 1, attrs, 56, features=(128, 512), height=(28, 56))
        result = convert(text, limit_on_batch_size=4)
        assert cut_of(result, "conv").piece == 4
        assert shape_of(result, "conv/pieces") == (8, 56, 8, 512)
        assert shape_of(result, "conv") == (1, 56, 56, 512)

    def test_a_sum_over_channels_runs_on_pieces(self):
        result = self.strided("axis = Const([3])\ny = Sum(conv, axis)\nreturn y")
        assert cut_of(result, "conv").piece == 102
        assert shape_of(result, "y/pieces") == (56, 160, 51)

    def test_an_argmax_reads_the_join(self):
        result = self.strided("axis = Const(3)\ny = ArgMax(conv, axis)\nreturn y")
        assert "ArgMax needs the whole tensor" in result.reason_for("y")
        assert shape_of(result, "conv") == (7, 160, 400, 32)

    def test_a_sum_over_two_other_axes_is_joined_afterwards(self):
        attrs, rest = 'strides=[1,1,1,1,1], padding="SAME"', "axes = Const([1,4])\n"
        rest += "y = Sum(conv, axes)\nreturn y"
        result = converted(convolution((2, 1, 84, 84, 3), (3, 3, 3, 3, 2), attrs, rest, "Conv3D"))
        assert shape_of(result, "y/pieces") == (16, 84, 11)

    def test_a_sum_over_batch_and_space_needs_no_join(self):
        rest = "axes = Const([0,1,2])\ny = Sum(conv, axes)\nreturn y"
        result = convert(convolution((1, 512, 32, 128), (3, 3, 128, 128), window(), rest))
        assert cut_of(result, "conv").piece == 5
        assert cards(result, "mask") and not cards(result, "join")
        assert shape_of(result, "y") == (128,)

    def test_a_reshape_hides_an_opaque_op(self):
        rest = f"""
            {tensor("w", 256, 4)}
            squared = Square(conv)
            rows = Const([-1,256])
            flat = Reshape(squared, rows)
            product = MatMul(flat, w)
            y = EagerPyFunc(product, token="f", Tout=[f32])
            return y
        """
        shapes = (1, 58, 58, 256), (3, 3, 256, 1)
        result = convert(convolution(*shapes, window("VALID"), rest, "DepthwiseConv2dNative"))
        assert shape_of(result, "conv") == (8, 56, 8, 256)


class TestWhereUpstreamGoesWrong:
    def test_pieces_inside_a_chain_cover_the_whole_length(self):
        rest = f"ones = Const(f32[1,3,1,1]{{1,1,1}})\ny = Conv2D(conv, ones, {window('VALID', 2)})"
        result = convert(line(17, 1, window(), f"{rest}\nreturn y"))
        x = np.arange(1, 18).reshape(1, 1, 17, 1)
        (y,) = evaluate_graph(result.graph, x=x, k=np.ones((1, 1, 1, 1)))
        assert (cut_of(result, "conv").output_piece, cut_of(result, "y").piece) == (3, 4)
        assert y.ravel()[-1] == 48

    def test_a_low_padding_as_long_as_a_base_dilation_of_three_fills_its_pieces(self):
        cut = cut_of(converted(transposed(24, 4, window("VALID", 3), 73)), "conv")
        assert (cut.slide.low, cut.slide.high, cut.output_piece) == (3, 3, 12)

    def test_pieces_that_grow_for_a_pool_are_filled_with_its_identity(self):
        rest = f"""
            hidden = Conv2D(conv, k, {window()})
            y = MaxPool(hidden, ksize=[1,1,2,1], strides=[1,1,2,1], padding="SAME")
            return y
        """
        result = convert(line(23, 1, window(), rest))
        (y,) = evaluate_graph(result.graph, x=-np.ones((1, 1, 23, 1)), k=np.ones((1, 1, 1, 1)))
        assert (cut_of(result, "hidden").output_piece, cut_of(result, "y").piece) == (3, 4)
        assert y.ravel().tolist() == [-1] * 12
