"""One small graph for each padding rule. The sizes `n` and `m` vary, and are fed as scalars too."""

import itertools
import re
from dataclasses import dataclass

import numpy as np

from jitscope.graph import DType, JitscopeError
from jitscope.graph.text import parse
from jitscope.passes.fix.bound_shapes import Bound, BoundShapesOptions, Buckets, bound_shapes
from jitscope.passes.tensorflow.encapsulate import cut_clusters

from .running import evaluate_graph

BOUNDS = {"n": 5, "m": 3}


@dataclass(frozen=True)
class PaddingCase:
    name: str
    inputs: str
    """Such as `x: f32[n,3]; i: i32[m]`. Integers are fed from 0 to 2."""
    body: str
    """Its last line computes the result, unless it is a `return`."""

    def __str__(self):
        return self.name

    @property
    def types(self):
        found = re.findall(r"(\w+): (\w+)\[(.*?)\]", self.inputs)
        return {name: (dtype, [d for d in dims.split(",") if d]) for name, dtype, dims in found}

    @property
    def lines(self):
        lines = [line.strip() for line in re.split(r"[;\n]", self.body) if line.strip()]
        last = lines[-1]
        return lines if last.startswith("return") else [*lines, f"return {last.split()[0]}"]

    @property
    def plain(self):
        def declared(name, dtype, dims):
            shape = ",".join("?" if dim in BOUNDS else dim for dim in dims)
            return f"{name} = Placeholder(dtype={dtype}, shape=[{shape}])"

        types = self.types | dict.fromkeys(BOUNDS, ("i32", []))
        return parse("\n".join([*(declared(n, *t) for n, t in types.items()), *self.lines]))

    @property
    def bucketed(self):
        """The plain graph as one cluster, with every size in the one bucket of its bound."""
        graph = self.plain
        graph = graph.edited(node.with_cluster("c") for node in graph if node.op != "Placeholder")
        cluster, bounds = cut_clusters(graph)["c"], []
        for index, ref in enumerate(cluster.inputs):
            if ref.node not in BOUNDS:
                dims = enumerate(self.types[ref.node][1])
                sizes = [("axis", axis, dim) for axis, dim in dims if dim in BOUNDS]
            else:
                sizes = [("value", 0, ref.node)] if index in cluster.constants else []
            bounds += (Bound("c", ref, kind, at, Buckets((BOUNDS[s],))) for kind, at, s in sizes)
        return bound_shapes(graph, BoundShapesOptions(bounds=tuple(bounds)))

    def workload(self, past=0):
        """Feeds for every size from 0 to `past` above its bound, and the plain graph's outputs.

        They are None where it fails.
        """
        used = [s for s in BOUNDS if re.search(rf"\b{s}\b", self.inputs + self.body)]
        ranges = [range(BOUNDS[s] + 1 + past if s in used else 1) for s in BOUNDS]
        random, graph = np.random.default_rng(0), self.plain
        for numbers in itertools.product(*ranges):
            sizes = dict(zip(BOUNDS, numbers, strict=True))
            feeds = {name: np.int32(size) for name, size in sizes.items()}
            for name, (dtype, dims) in self.types.items():
                shape = [sizes[dim] if dim in sizes else int(dim) for dim in dims]
                drawn = (
                    random.uniform(-3, 1, shape)
                    if dtype[0] == "f"
                    else random.integers(0, 3, shape)
                )
                feeds[name] = np.asarray(drawn).astype(DType.parse(dtype).numpy)
            try:
                yield feeds, evaluate_graph(graph, **feeds)
            except JitscopeError:
                yield feeds, None


def assert_same(got, want, feeds):
    for a, b in zip(got, want, strict=True):
        sizes = f"n={feeds['n']}, m={feeds['m']}"
        np.testing.assert_allclose(np.asarray(a), b, 1e-4, 1e-5, err_msg=sizes, strict=True)


def _window(op, padding, strides="[1,2,2,1]", more=""):
    return f'y = {op}, strides={strides}, padding="{padding}"{more})'


_IMAGE = "x: f32[2,n,m,2]"
_CONV = "x: f32[2,n,m,2]; w: f32[3,2,2,3]"
_TABLE = {
    "elementwise": ("x: f32[n,m]; b: f32[m]", "e = Exp(x); s = BiasAdd(e, b); y = Mul(s, x)"),
    "broadcast": ("x: f32[n,2]; z: f32[m,1]", "y = AddV2(x, z)"),
    "broadcast_static": ("x: f32[n]; z: f32[3]", "y = AddV2(x, z)"),
    "integer_division": (
        "x: i32[n]",
        "one = Const(1); p = AddV2(x, one); d = Mul(p, p); y = FloorDiv(d, p)",
    ),
    "select_and_add_n": (
        "c: bool[n]; x: f32[n,2]; z: f32[m,2]",
        "s = Select(c, x, z); y = AddN(s, x, z)",
    ),
    "reductions": (
        "x: f32[n,m]; c: bool[n]",
        """a = Const([0,1]); z = Const(0); s = Sum(x, a); p = Prod(x, z); hi = Max(x, z)
        lo = Min(x, a, keep_dims=true); all = All(c, z); any = Any(c, z); l = L2Loss(x)
        return s, p, hi, lo, all, any, l""",
    ),
    "integer_extremes": ("x: i32[n]", "z = Const(0); a = Max(x, z); b = Min(x, z); return a, b"),
    "variance": (
        "x: f32[n,2]",
        "z = Const(0); u = Mean(x, z); d = SquaredDifference(x, u); y = Mean(d, z)",
    ),
    "batch_norm": (
        "x: f32[2,n,2,3]; g: f32[3]",
        "e = Const(f32[0]{}); y = FusedBatchNormV3(x, g, g, e, e, U=f32); return y",
    ),
    "softmax": ("x: f32[m,n]", "a = Softmax(x); b = LogSoftmax(x); return a, b"),
    "cross_entropy": (
        "x: f32[n,3]; i: i32[n]",
        "y = SparseSoftmaxCrossEntropyWithLogits(x, i); return y, y:1",
    ),
    "matmul": ("x: f32[n,m]; z: f32[n,2]", "y = MatMul(x, z, transpose_a=true)"),
    "attention": (
        "x: f32[m,n,2]",
        "s = BatchMatMulV2(x, x, adj_y=true); p = Softmax(s); y = BatchMatMulV2(p, x)",
    ),
    "einsum": ("x: f32[m,n,2]; z: f32[1,n,3]", 'y = Einsum(x, z, equation="...ij,...ik->...jk")'),
    "arg_extremes": (
        "x: f32[n,2]",
        "z = Const(0); a = ArgMax(x, z); b = ArgMin(x, z); return a, b",
    ),
    "scans": (
        "x: f32[n,2]",
        """z = Const(0); a = Cumsum(x, z); b = Cumsum(x, z, reverse=true)
        c = Cumprod(x, z, reverse=true, exclusive=true); return a, b, c""",
    ),
    "sort": ("x: f32[2,n]", "y = TopKV2(x, n); return y, y:1"),
    "top_k": ("x: i32[m,n]", "k = Const(2); y = TopKV2(x, k); return y, y:1"),
    "concat": (
        "x: f32[2,n]; z: f32[2,m]; w: f32[2,1]",
        "a = Const(1); y = ConcatV2(x, w, z, x, a)",
    ),
    "pack": ("x: f32[n,2]", "p = Pack(x, x, axis=1); y = Unpack(p, num=2, axis=2); return y, y:1"),
    "split": ("x: f32[n,2]", "z = Const(0); y = Split(z, x, num_split=2); return y, y:1"),
    "split_v": (
        "x: f32[n]",
        """r = Const(-1); s = Pack(m, r); z = Const(0); y = SplitV(x, s, z, num_split=2)
        return y, y:1""",
    ),
    "reverse": ("x: f32[n,m,2]", "a = Const([0,1,2]); y = ReverseV2(x, a)"),
    "reverse_sequence": ("x: f32[m,n]; i: i32[m]", "y = ReverseSequence(x, i, seq_dim=1)"),
    "roll": ("x: f32[n]", "z = Const(0); y = Roll(x, m, z)"),
    "roll_far": (
        "x: f32[n]",
        "z = Const(0); s = Const(i32{2147483647}); far = Sub(s, m); y = Roll(x, far, z)",
    ),
    "reflect_nothing": (
        "x: f32[n,m]",
        'p = Const([[0,0],[1,0]]); y = MirrorPad(x, p, mode="REFLECT")',
    ),
    "tile": ("x: f32[n,2]", "two = Const(2); t = Pack(two, m); y = Tile(x, t)"),
    "tile_both": ("x: f32[n]", "t = Pack(m); y = Tile(x, t)"),
    "pad": ("x: f32[n,m]; v: f32[]", "p = Const([[1,2],[2,0]]); y = PadV2(x, p, v)"),
    "pad_by_value": ("x: f32[n]", "r = Pack(m, n); p = Pack(r); y = Pad(x, p)"),
    "mirror_pad": (
        "x: f32[n]",
        """p = Const([[1,2]]); a = MirrorPad(x, p, mode="REFLECT")
        b = MirrorPad(x, p, mode="SYMMETRIC"); return a, b""",
    ),
    "flatten": ("x: f32[m,2,n]", "s = Const([-1]); y = Reshape(x, s)"),
    "reshape_by_value": ("x: f32[n,6]", "r = Const(-1); s = Pack(r, m); y = Reshape(x, s)"),
    "dense_on_a_sequence": (
        "x: f32[m,n,2]; w: f32[2,3]",
        """rows = Const([-1,2]); flat = Reshape(x, rows); p = MatMul(flat, w); t = Tanh(p)
        shape = Shape(x); d = Unpack(shape, num=3); three = Const(3); s = Pack(d, d:1, three)
        y = Reshape(t, s); return y, t""",
    ),
    "squeeze": (
        "x: f32[n,m]",
        """z = Const(0); e = ExpandDims(x, z); p = Const([2,0,1]); t = Transpose(e, p)
        y = Squeeze(t, squeeze_dims=[0,1])""",
    ),
    "broadcast_to": ("x: f32[m]", "s = Pack(n, n); y = BroadcastTo(x, s)"),
    "sizes": (
        "x: f32[n,m]",
        "a = Shape(x, out_type=i64); b = Size(x); c = Rank(x); return a, b, c",
    ),
    "ensure_shape": (
        "x: f32[n]",
        'c = CheckNumerics(x, message=""); y = EnsureShape(c, shape=[2])',
    ),
    "slice_to_the_end": ("x: f32[n]", "b = Pack(m); s = Const([-1]); y = Slice(x, b, s)"),
    "slice_window": ("x: f32[n]", "b = Pack(m); s = Const([2]); y = Slice(x, b, s)"),
    "slice_by_value": ("x: f32[7]", "b = Pack(m); s = Pack(n); y = Slice(x, b, s)"),
    "last_element": (
        "x: f32[n,m]",
        "b = Const([-1]); s = Const([1]); y = StridedSlice(x, b, b, s, shrink_axis_mask=1)",
    ),
    "strided_slices": (
        "x: f32[n]",
        """k = Pack(m); j = Neg(k); one = Const([1]); two = Const([2]); back = Const([-2])
        a = StridedSlice(x, k, back, one); b = StridedSlice(x, j, j, two, end_mask=1)
        c = StridedSlice(x, k, k, back, begin_mask=1); d = StridedSlice(x, j, j, back, end_mask=1)
        stop = AddV2(j, two); e = StridedSlice(x, j, stop, one); return a, b, c, d, e""",
    ),
    "conv_same": (_CONV, _window("Conv2D(x, w", "SAME")),
    "conv_valid": (_CONV, _window("Conv2D(x, w", "VALID")),
    "conv_dilated": (_CONV, _window("Conv2D(x, w", "SAME", "[1,1,1,1]", ", dilations=[1,2,1,1]")),
    "conv_explicit": (
        _CONV,
        _window("Conv2D(x, w", "EXPLICIT", more=", explicit_paddings=[0,0,1,2,0,1,0,0]"),
    ),
    "conv_features": ("x: f32[m,2,2,n]; w: f32[1,1,n,2]", _window("Conv2D(x, w", "SAME")),
    "depthwise": (_CONV, _window("DepthwiseConv2dNative(x, w", "SAME")),
    "conv_gradients": (
        _CONV,
        f"""{_window("Conv2D(x, w", "SAME")}; s = Shape(x); k = Shape(w)
        d{_window("Conv2DBackpropInput(s, w, y", "SAME")}
        w{_window("Conv2DBackpropFilter(x, k, y", "SAME")}; return dy, wy""",
    ),
    "conv_gradients_valid": (
        "x: f32[m,n,2,2]; w: f32[2,2,2,3]",
        f"""{_window("Conv2D(x, w", "VALID")}; s = Shape(x); k = Shape(w)
        d{_window("Conv2DBackpropInput(s, w, y", "VALID")}
        w{_window("Conv2DBackpropFilter(x, k, y", "VALID")}; return dy, wy""",
    ),
    "max_pool": (_IMAGE, _window("MaxPool(x", "SAME", more=", ksize=[1,3,2,1]")),
    "average_pool": (_IMAGE, _window("AvgPool(x", "SAME", more=", ksize=[1,3,2,1]")),
    "space_to_batch": (
        "x: f32[m,n,2]",
        """b = Const([2]); p = Const([[1,2]]); y = SpaceToBatchND(x, b, p); e = Exp(y)
        c = Const([[1,1]]); z = BatchToSpaceND(e, b, c); return y, z""",
    ),
    "batch_to_space": (
        "x: f32[n,m]",
        "b = Const([2]); c = Const([[1,0]]); y = BatchToSpaceND(x, b, c)",
    ),
    "space_to_depth": (
        "x: f32[1,n,2,1]",
        "y = SpaceToDepth(x, block_size=2); z = DepthToSpace(y, block_size=2); return y, z",
    ),
    "resize": (
        _IMAGE,
        """four = Const(4); s = Pack(four, n); a = ResizeBilinear(x, s, half_pixel_centers=true)
        b = ResizeBilinear(x, s, align_corners=true); c = ResizeNearestNeighbor(x, s)
        d = ResizeNearestNeighbor(x, s, half_pixel_centers=true)
        e = ResizeNearestNeighbor(x, s, align_corners=true); return a, b, c, d, e""",
    ),
    "gather": ("x: f32[2,n]; i: i32[m]", "a = Const(1); y = GatherV2(x, i, a)"),
    "gather_from_nothing": ("x: f32[0,2]; i: i32[m]", "a = Const(0); y = GatherV2(x, i, a)"),
    "gather_nd": ("x: f32[n,3]; i: i32[m,2]", "y = GatherNd(x, i)"),
    "segment_sum": ("x: f32[n,2]; i: i32[n]", "y = UnsortedSegmentSum(x, i, m)"),
    "scatter": (
        "x: f32[n,2]; i: i32[m,1]; u: f32[m,2]",
        "a = TensorScatterAdd(x, i, u); s = Shape(x); b = ScatterNd(i, u, s); return a, b",
    ),
    "partition": (
        "x: f32[n,m,2]; i: i32[n,m]",
        "y = DynamicPartition(x, i, num_partitions=3); return y, y:1, y:2",
    ),
    "partition_out_of_range": (
        "x: f32[n]; i: i32[n]",
        "y = DynamicPartition(x, i, num_partitions=2); return y, y:1",
    ),
    "stitch": (
        "x: f32[n,2]; z: f32[m,2]",
        "i = Const([3,0]); j = Const([1,2,4]); y = DynamicStitch(i, j, x, z, N=2, T=f32)",
    ),
    "diagonals": (
        "x: f32[2,n,m]",
        """k = Const(0); u = Const(-1); z = Const(0.0); d = MatrixDiagPartV3(x, k, z); e = Neg(d)
        s = MatrixSetDiagV3(x, e, k); y = MatrixDiagV3(d, k, u, u, z); return d, s, y""",
    ),
    "fourier": (
        "x: f32[n,6]",
        "l = Const([6]); s = RFFT(x, l); t = IFFT(s); y = IRFFT(t, l); return s, y",
    ),
    "patches": (
        _IMAGE,
        _window("ExtractImagePatches(x", "SAME", more=", ksizes=[1,3,2,1], rates=[1,1,2,1]"),
    ),
    **{
        f"pool_gradients_{padding.lower()}": (
            _IMAGE,
            """s = Shape(x); a = AvgPool(x, W); b = MaxPool(x, W); c = AvgPoolGrad(s, a, W)
            d = MaxPoolGrad(x, b, a, W); return c, d""".replace(
                "W", f'ksize=[1,3,2,1], strides=[1,2,1,1], padding="{padding}"'
            ),
        )
        for padding in ("SAME", "VALID")
    },
    "summed_gradients": (
        "x: f32[n,2]; w: f32[m,1]",
        """y = Mul(x, w); s = Shape(x); t = Shape(w); k = BroadcastGradientArgs(s, t)
        a = Sum(y, k, keep_dims=true); b = Sum(y, k:1); c = Reshape(b, t); return a, c""",
    ),
    "summed_gradient_of_an_einsum": (
        "g: f32[2,n,m]",
        """s = Pack(m); t = Pack(n, m); k = BroadcastGradientArgs(s, t); one = Const(1)
        axes = AddV2(one, k); a = Sum(g, axes); two = Const(2); r = Pack(two, m)
        y = Reshape(a, r)""",
    ),
    "broadcast_args": (
        "x: f32[n,2]; w: f32[m,1]",
        "s = Shape(x); t = Shape(w); b = BroadcastArgs(s, t); y = BroadcastTo(w, b)",
    ),
    "concat_gradient": (
        "x: f32[n,2]; z: f32[m,2]",
        """k = Const(0); g = ConcatV2(x, z, k); s = ShapeN(x, z); o = ConcatOffset(k, s, s:1)
        a = Slice(g, o, s); b = Slice(g, o:1, s:1); return a, b""",
    ),
    "slice_gradients": (
        "x: f32[n,3]",
        """s = Shape(x); k = Pack(m); one = Const([1]); back = Const([-2]); z = Const([0])
        a = StridedSlice(x, k, k, one, end_mask=1); b = StridedSlice(x, k, k, back, begin_mask=1)
        c = StridedSliceGrad(s, k, k, one, a, end_mask=1)
        d = StridedSliceGrad(s, k, k, back, b, begin_mask=1); e = Neg(a)
        f = TensorStridedSliceUpdate(x, k, k, one, e, end_mask=1); return c, d, f""",
    ),
    "index_gradient": (
        "g: f32[n]",
        """s = Pack(n, m); b = Const([0,-1]); one = Const([1,1])
        y = StridedSliceGrad(s, b, b, one, g, begin_mask=1, end_mask=1, shrink_axis_mask=2)""",
    ),
    "mirror_pad_gradient": (
        "g: f32[n,4]",
        """p = Const([[1,1],[0,1]]); a = MirrorPadGrad(g, p, mode="REFLECT")
        b = MirrorPadGrad(g, p, mode="SYMMETRIC"); return a, b""",
    ),
    "batch_norm_gradients": (
        "x: f32[n,2,m,2]; g: f32[n,2,m,2]; s: f32[2]",
        """v = Abs(s); y = FusedBatchNormV3(x, s, s, s, v, U=f32, epsilon=0.1)
        a = FusedBatchNormGradV3(g, x, s, y:3, y:4, y:5, U=f32, epsilon=0.1)
        b = FusedBatchNormGradV3(g, x, s, s, v, v, U=f32, is_training=false)
        return a, a:1, a:2, b, b:1, b:2""",
    ),
    "local_response_gradient": ("x: f32[n,1,2,m]", "r = LRN(x); y = LRNGrad(x, x, r)"),
    "resize_gradient": ("g: f32[n,4,4,1]; x: f32[n,2,2,1]", "y = ResizeBilinearGrad(g, x)"),
    "resize_gradient_of_bounded_images": (
        "x: f32[1,n,m,2]",
        """four = Const(4); s = Pack(four, n); g = ResizeBilinear(x, s)
        a = ResizeBilinearGrad(g, x, half_pixel_centers=true)
        b = ResizeBilinearGrad(g, x, align_corners=true); return a, b""",
    ),
    "bounded_classes": (
        "x: f32[m,n]; i: i32[m]; p: f32[m,n]",
        """a = SparseSoftmaxCrossEntropyWithLogits(x, i); b = SoftmaxCrossEntropyWithLogits(x, p)
        return a, a:1, b, b:1""",
    ),
    "bitcast": (
        "x: f32[n,2]",
        "a = Bitcast(x, type=i32); b = Bitcast(a, type=i64); y = Bitcast(b, type=i32)",
    ),
    "sorted_segments": (
        "x: f32[n,2]; i: i32[n]",
        "z = Const(0); ids = Cumsum(i, z); k = Const(13); y = SegmentSumV2(x, ids, k)",
    ),
    "list": (
        "x: f32[n,m]",
        """u = Const([-1]); l = TensorListFromTensor(x, u); z = Const(0)
        r = TensorListGetItem(l, z, u, element_dtype=f32); e = Exp(r)
        k = TensorListLength(l); s = TensorListElementShape(l, shape_type=i32)
        new = TensorListReserve(s, k, element_dtype=f32); w = TensorListSetItem(new, z, e)
        both = AddN(w, l); y = TensorListStack(both, u, element_dtype=f32)""",
    ),
    "stack_of_elements": (
        "x: f32[n]",
        """u = Const([-1]); two = Const(2); l = EmptyTensorList(u, two, element_dtype=f32)
        e = Exp(x); a = TensorListPushBack(l, e); b = TensorListPushBack(a, x)
        p = TensorListPopBack(b, u, element_dtype=f32)
        q = TensorListPopBack(p, u, element_dtype=f32); y = Sub(p:1, q:1)""",
    ),
    "search_sorted": (
        "x: i32[2,n]; v: i32[2,m]",
        "k = Const(1); c = Cumsum(x, k); a = LowerBound(c, v); b = UpperBound(c, v); return a, b",
    ),
    "bincount": (
        "i: i32[n]; w: f32[n]",
        "e = Const(f32[0]{}); a = DenseBincount(i, m, e); b = Bincount(i, m, w); return a, b",
    ),
    "where": ("c: bool[n,m]", "y = Where(c)"),
    "unique": ("x: i32[n]", "y = UniqueWithCounts(x); return y, y:1, y:2"),
    "unique_floats": ("x: f32[n]", "r = Round(x); y = Unique(r); return y, y:1"),
    "non_max_suppression": (
        "x: f32[n,4]; s: f32[n]",
        "t = Const(0.05); low = Const(-2.5); y = NonMaxSuppressionV3(x, s, m, t, low)",
    ),
    "range": ("", "two = Const(2); start = Abs(m); y = Range(start, n, two)"),
    "scattered_paddings": (
        "x: f32[n,2]",
        """i = Const([[0,1]]); u = Pack(m); s = Const([2,2]); p = ScatterNd(i, u, s)
        y = Pad(x, p)""",
    ),
    "range_of_rows": ("", "zero = Const(0); cells = Mul(n, m); y = Range(zero, cells, m)"),
    "range_of_floats": (
        "",
        "f = Cast(n, DstT=f32); z = Const(0.0); o = Const(1.0); y = Range(z, f, o)",
    ),
    "fill": ("v: f32[]", "s = Pack(n, m); y = Fill(s, v)"),
    "one_hot": ("i: i32[n]", "on = Const(1.0); off = Const(0.0); y = OneHot(i, m, on, off)"),
}
CASES = [PaddingCase(name, *row) for name, row in _TABLE.items()]
