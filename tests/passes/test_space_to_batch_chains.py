"""How far a chain goes. Every graph here is also run, with NaN for its junk."""

import random

import pytest

from jitscope.analysis.shapes import infer_shapes
from jitscope.graph import TensorRef
from jitscope.graph.text import parse
from support.splitting import cards, converted, cut_of, runs_split, tensor, window

HEAD = f"""
    {tensor("x", 2, 4, 45, 3)}{tensor("k", 3, 3, 3, 3)}{tensor("v", 3)}
    conv = Conv2D(x, k, {window()})
"""
"""`conv` is [2,4,45,3], in 8 pieces of 6."""
LONGER = f"{tensor('k7', 1, 7, 3, 3)}longer = Conv2D(x, k7, {window()})\n"
"""The same shape, in pieces of 7."""
INTEGERS = "n = Cast(conv, DstT=i32)\n"
RAMP = f"ramp = Const(f32[45,1]{{{','.join(map(str, range(1, 46)))}}})\n"
NORM = "s = Exp(v)\ny = FusedBatchNormV3(conv, v, v, v, s, is_training="
FEATURES_FIRST = "order = Const([0,3,2,1])\nt = Transpose(conv, order)\n"


def pool(op, size, stride, padding="VALID", height=1, operands="conv"):
    geometry = f"ksize=[1,{height},{size},1], strides=[1,1,{stride},1]"
    return f'{op}({operands}, {geometry}, padding="{padding}")'


def max_pool_gradient(size, stride, padding, height=1):
    forward = pool("MaxPool", size, stride, padding, height)
    backward = pool("MaxPoolGrad", size, stride, padding, height, "conv, p, g")
    return f"p = {forward}\ng = Square(p)\ny = {backward}"


def strided_slice(begin, end, strides, masks=""):
    operands = f"b = Const({begin})\ne = Const({end})\ns = Const({strides})\n"
    return f"{operands}y = StridedSlice(conv, b, e, s{masks})"


def with_axes(op, axes, source="conv", attrs=""):
    return f"a = Const({axes})\ny = {op}({source}, a{attrs})"


PASSING = {
    "unary": "y = Tanh(conv)",
    "cast": "y = Cast(conv, DstT=f64)",
    "a vector of features": "y = Mul(conv, v)",
    "one value a sample": tensor("z", 2, 1, 1, 3) + "y = Sub(z, conv)",
    "a constant that varies along the axis": RAMP + "r = Identity(ramp)\ny = Mul(conv, r)",
    "a whole constant that cannot broadcast": "c = Const(f32[2,4,45,3]{2})\ny = AddN(conv, c)",
    "pieces of two lengths": LONGER + "y = AddV2(conv, longer)",
    "an integer divisor": INTEGERS + "odd = Const(1)\nd = BitwiseOr(n, odd)\ny = FloorDiv(n, d)",
    "a constant integer divisor": INTEGERS + RAMP.replace("f32", "i32") + "y = FloorMod(n, ramp)",
    "select": "c = Less(conv, v)\ny = SelectV2(c, conv, v)",
    "select by rows": tensor("c", 2, dtype="bool") + "n = Neg(conv)\ny = Select(c, conv, n)",
    "bias": "y = BiasAdd(conv, v)",
    "batch normalisation": NORM + "false)",
    "maximum pool": f"y = {pool('MaxPool', 3, 2, 'VALID', 2)}",
    "padded maximum pool": f"y = {pool('MaxPool', 2, 2, 'SAME', 3)}",
    "pool with operands": 'a = Const([1,1,2,1])\ny = MaxPoolV2(conv, a, a, padding="SAME")',
    "average pool": f"y = {pool('AvgPool', 3, 2, 'VALID', 2)}",
    "pool gradient": max_pool_gradient(3, 2, "VALID"),
    "padded pool gradient": max_pool_gradient(2, 1, "SAME", 3),
    "reduction of other axes": with_axes("Max", [1, -1]),
    "reduction that keeps its axes": with_axes("Mean", 1, attrs=", keep_dims=true"),
    "concatenation": "a = Const(-1)\nn = Neg(conv)\ny = ConcatV2(conv, n, a)",
    "pad": with_axes("Pad", "i32[4,2]{0,0,1,2,0,0,0,1}"),
    "reverse": with_axes("ReverseV2", [1, 3]),
    "slice": "b = Const([0,1,0,1])\ns = Const([2,2,45,-1])\ny = Slice(conv, b, s)",
    "strided slice": strided_slice(
        [0, 1, 0, 2], [2, 2, 45, 0], [1, 1, 1, -1], ", shrink_axis_mask=2"
    ),
    "new axis": strided_slice(
        [0, 0, 1], [0, 0, 3], [1, 1, 1], ", new_axis_mask=1, ellipsis_mask=2"
    ),
    "transpose": with_axes("Transpose", [2, 3, 0, 1]),
    "two transposes": FEATURES_FIRST + with_axes("Transpose", [2, 3, 0, 1], "t"),
    "a transpose that waits": "r = NoOp()\n" + with_axes("Transpose", [2, 3, 0, 1], attrs=", ^r"),
    "an op after a transpose": "a = Const([2,3,0,1])\nt = Transpose(conv, a)\ny = Mul(t, t)",
    "batched product": FEATURES_FIRST + tensor("w", 3, 4, 5) + "y = BatchMatMulV2(t, w)",
    "einsum": tensor("w", 3, 4, 5) + 'y = Einsum(conv, w, equation="nhwc,chj->cjnw")',
}

ENDING = {
    **{op: with_axes(op, [0, 2]) for op in ("Sum", "Max", "Min", "Mean")},
    "Prod": "s = Sign(conv)\n" + with_axes("Prod", [0, 2], "s"),
    **{op: "c = Less(conv, v)\n" + with_axes(op, [0, 1, 2], "c") for op in ("All", "Any")},
    "integer mean": INTEGERS + with_axes("Mean", [0, 2], "n"),
    "half mean": "h = Cast(conv, DstT=f16)\n" + with_axes("Mean", [0, 1, 2, 3], "h"),
}

STOPPING = {
    "Reshape needs the whole tensor": with_axes("Reshape", [-1]),
    "reduces the width but not the batch": with_axes("Mean", [1, 2]),
    "reduces the batch but not the width": with_axes("Sum", [0]),
    "operand 'x' varies along a split axis": "y = AddV2(conv, x)",
    "broadcasts a split operand": tensor("z", 5, 1, 1, 1, 1) + "y = AddV2(conv, z)",
    "it is training": NORM + "true)",
    "an average must not count the padding": f"y = {pool('AvgPool', 1, 1, 'SAME', 3)}",
    "pads the width by 1/1": f"y = {pool('MaxPool', 3, 1, 'SAME')}",
    "window of 7 is longer than a piece of 6": f"y = {pool('MaxPool', 7, 1)}",
    "joins along the width": "a = Const(2)\ny = ConcatV2(conv, conv, a)",
    "operand 'x' is not split": "a = Const(3)\ny = ConcatV2(conv, x, a)",
    "come in different pieces": LONGER + "a = Const(3)\ny = ConcatV2(conv, longer, a)",
    "pads the width": with_axes("Pad", "i32[4,2]{0,0,0,0,1,0,0,0}"),
    "reverses the batch": with_axes("ReverseV2", [0]),
    "slices the width": "b = Const([0,0,1,0])\ns = Const([-1,-1,-1,-1])\ny = Slice(conv, b, s)",
    "slices the batch": strided_slice([0], [1], [1]),
    "as in any dense layer": tensor("w", 3, 5) + "y = BatchMatMulV2(conv, w)",
    "width axis is not a free axis": tensor("w", 3, 45, 2)
    + 'y = Einsum(conv, w, equation="nhwc,cwj->nhcj")',
    "has no free axis": tensor("w", 3, 4) + 'y = Einsum(conv, w, equation="nhwc,ch->nwc")',
    "not in the same cluster": 'y = Neg(conv, _XlaCluster="other")',
}


@pytest.mark.parametrize("lines", PASSING.values(), ids=PASSING)
def test_a_chain_passes_through(lines):
    result = converted(f"{HEAD}{lines}\nreturn y")
    assert result.reason_for("y").startswith("joins the chain of 'conv'")
    assert [join.nodes[-1] for join in cards(result, "join")] == ["y"]


@pytest.mark.parametrize("lines", ENDING.values(), ids=ENDING)
def test_a_reduction_over_all_pieces_ends_a_chain_with_no_join(lines):
    result = converted(f"{HEAD}{lines}\nreturn y")
    assert runs_split(result, "y") and not cards(result, "join")


@pytest.mark.parametrize(("reason", "lines"), STOPPING.items(), ids=STOPPING)
def test_a_chain_says_why_it_stops(reason, lines):
    result = converted(f"{HEAD}{lines}\nreturn y")
    assert result.reason_for("y").startswith("stops the chain of 'conv'")
    assert reason in result.reason_for("y")
    assert result.graph["y"] == parse(HEAD + lines)["y"]


def test_one_join_serves_all_who_need_the_whole_tensor_while_others_carry_on():
    lines = "a = Softmax(conv)\nb = LogSoftmax(conv)\ny = Relu(conv)\nreturn conv, a, b, y"
    result = converted(HEAD + lines)
    assert [join.nodes[-1] for join in cards(result, "join")] == ["conv", "y"]
    assert "conv" not in result.graph["y/pieces"].sources


@pytest.mark.parametrize("results", ["y, y:1", "z, y:2"])
def test_a_batch_normalisation_keeps_its_other_outputs(results):
    assert runs_split(converted(f"{HEAD}{NORM}false)\nz = Neg(y)\nreturn {results}"), "y")


def test_control_edges_are_kept():
    lines = "r = NoOp()\nn = Neg(conv, ^r)\ndone = NoOp(^n)\ny = Abs(n)\nreturn y, ^done"
    graph = converted(HEAD + lines).graph
    assert (graph["n"].controls, graph["done"].controls) == (("r",), ("n",))


def test_a_convolution_after_a_transpose_starts_anew_on_its_own_axis():
    lines = f"a = Const([0,2,1,3])\nt = Transpose(conv, a)\ny = Conv2D(t, k, {window()})\nreturn y"
    reason = converted(HEAD + lines, number_of_splits=2).reason_for("y")
    assert "is split on axes [1]" in reason and "starts a chain" in reason


def test_pieces_of_two_axes_are_restacked_after_a_transpose_swaps_them():
    text = f"""
        {tensor("x", 2, 13, 13, 1)}{tensor("k", 3, 3, 1, 1)}
        conv = Conv2D(x, k, {window()})
        order = Const([0,2,1,3])
        t = Transpose(conv, order)
        again = Conv2D(t, k, {window()})
        y = AddV2(conv, again)
        return y
    """
    result = converted(text, number_of_splits=3, count_of_dimensions_to_convert=2)
    assert runs_split(result, "y") and len(cards(result, "re-cut")) == 1


def test_a_filter_gradient_splits_the_operand_that_is_still_whole():
    text = f"""
        {tensor("x", 1, 2, 58, 2)}{tensor("k", 1, 3, 2, 2)}
        dy = Conv2D(x, k, {window("SAME", 2)})
        sizes = Const([1,3,2,2])
        y = Conv2DBackpropFilter(x, sizes, dy, {window("SAME", 2)})
        return y
    """
    result = converted(text)
    assert (cut_of(result, "y").piece, cut_of(result, "y").output_piece) == (8, 4)
    assert not cards(result, "join")


class RandomChain:
    """Convolutions, pools and their gradients, each reading the one before."""

    def __init__(self, seed):
        self.random = choose = random.Random(seed)
        self.rank = choose.choice([2, 2, 2, 3])
        self.format = choose.choice([("NHWC", "NCHW"), ("NDHWC", "NCDHW")][self.rank - 2])
        axes = choose.choice([1, 1, 2])
        from_end = choose.randint(1, self.rank - axes + 1)
        self.knobs = {
            "number_of_splits": choose.choice([2, 3, 8] if axes == 1 else [2, 3]),
            "count_of_dimensions_to_convert": axes,
            "dimension_from_end_to_convert": from_end,
        }
        long = range(17, 102) if axes == 1 else range(12, 26)
        is_split = [from_end <= self.rank - axis < from_end + axes for axis in range(self.rank)]
        space = [choose.choice(long if split else range(3, 6)) for split in is_split]
        self.text = tensor("x", *self.laid_out(choose.randint(1, 3), space, 2))
        self.last, self.results = "x", []
        self.convolution()
        for _ in range(choose.randint(1, 4)):
            choose.choice([self.convolution, self.transposed, self.pool, self.shift])()
        self.text += f"return {', '.join([*self.results, self.last])}"

    def laid_out(self, batch, space, features):
        return [batch, features, *space] if self.format[1] == "C" else [batch, *space, features]

    def add(self, expression):
        name = f"n{len(self.text.splitlines())}"
        self.text += f"{name} = {expression}\n"
        return name

    def space(self):
        shape = infer_shapes(parse(self.text))[TensorRef(self.last)].shape
        return shape[0], shape[2:] if self.format[1] == "C" else shape[1:-1]

    def steps(self, name, values):
        return f"{name}={self.laid_out(1, values, 1)}"

    def each_axis(self, *choices):
        return [self.random.choice(choices) for _ in range(self.rank)]

    def kernel(self, taps, outputs):
        shape = [*taps, 2, outputs]
        return self.add(f"Placeholder(dtype=f32, shape={shape})"), shape

    def convolution(self):
        choose, (_, space) = self.random, self.space()
        gaps = [
            gap if size > 8 else 1
            for gap, size in zip(self.each_axis(1, 1, 2, 3), space, strict=True)
        ]
        taps = [
            choose.randint(1, min(7, (n - 1) // d + 1)) for n, d in zip(space, gaps, strict=True)
        ]
        padding = choose.choice(["SAME", "VALID", "EXPLICIT"][: 5 - self.rank])
        strides = self.steps("strides", self.each_axis(1, 1, 2, 3))
        attrs = f'{strides}, {self.steps("dilations", gaps)}, data_format="{self.format}"'
        attrs += f', padding="{padding}"'
        if padding == "EXPLICIT":
            pairs = self.laid_out(
                (0, 0), [(choose.randint(0, 4), choose.randint(0, 4)) for _ in taps], (0, 0)
            )
            attrs += f", explicit_paddings={[n for pair in pairs for n in pair]}"
        op = (
            choose.choice(["Conv2D", "Conv2D", "DepthwiseConv2dNative"])
            if self.rank == 2
            else "Conv3D"
        )
        kernel, shape = self.kernel(taps, 2 if op.startswith("Conv") else 1)
        x, self.last = self.last, self.add(f"{op}({self.last}, {kernel}, {attrs})")
        sizes, version = self.add(f"Const({shape})"), "V2" if self.rank == 3 else ""
        self.last = self.add(f"Sign({self.last})")  # Keeps every sum exact.
        self.results.append(
            self.add(f"{op}BackpropFilter{version}({x}, {sizes}, {self.last}, {attrs})")
        )

    def transposed(self):
        batch, space = self.space()
        strides, taps = self.each_axis(1, 2, 3), self.each_axis(1, 2, 3, 4, 5)
        padding = self.random.choice(["SAME", "VALID"])
        sizes = [
            (size - 1) * stride
            + (span if padding == "VALID" else 1)
            + self.random.randrange(stride)
            for size, stride, span in zip(space, strides, taps, strict=True)
        ]
        ops = ["Conv2DBackpropInput", "DepthwiseConv2dNativeBackpropInput"]
        op = self.random.choice(ops) if self.rank == 2 else "Conv3DBackpropInputV2"
        kernel, _ = self.kernel(taps, 2 if op.startswith("Conv") else 1)
        shape = self.add(f"Const({self.laid_out(batch, sizes, 2)})")
        attrs = (
            f'{self.steps("strides", strides)}, padding="{padding}", data_format="{self.format}"'
        )
        self.last = self.add(f"{op}({shape}, {kernel}, {self.last}, {attrs})")

    def pool(self):
        sizes = [self.random.randint(1, min(size, 4)) for size in self.space()[1]]
        attrs = f"{self.steps('ksize', sizes)}, {self.steps('strides', self.each_axis(1, 2, 3))}"
        attrs += f', padding="{self.random.choice(["SAME", "VALID"])}", data_format="{self.format}"'
        op = "MaxPool3D" if self.rank == 3 else "MaxPool"
        x, pooled = self.last, self.add(f"{op}({self.last}, {attrs})")
        self.results.append(self.add(f"{op.replace('Max', 'Avg')}({x}, {attrs})"))
        gradient = self.add(f"{op}Grad({x}, {pooled}, {pooled}, {attrs})")
        self.last = self.random.choice([pooled, gradient])

    def shift(self):
        self.last = self.add(f"Sub({self.last}, {self.add('Const(2.0)')})")


def test_random_chains_with_nan_for_junk_equal_the_plain_graph():
    split_ops = set()
    for seed in range(60):
        chain = RandomChain(seed)
        result, graph = converted(chain.text, **chain.knobs), parse(chain.text)
        split_ops |= {graph[d.subject].op for d in result.decisions if d.applied}
    assert split_ops >= {
        *("Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter"),
        *("Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2"),
        *("DepthwiseConv2dNative", "DepthwiseConv2dNativeBackpropInput"),
        *("MaxPool", "MaxPoolGrad", "AvgPool", "MaxPool3D", "MaxPool3DGrad", "AvgPool3D"),
    }
