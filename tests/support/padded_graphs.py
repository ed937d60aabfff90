"""Seeded graphs of ops that have padding rules, with a workload and inputs outside it."""

import functools
import re
from dataclasses import dataclass

import numpy as np

from jitscope.diagnosis import exported, plan_passes
from jitscope.diagnosis.proof.reference import run_steps
from jitscope.passes import PassChoice, run_graph_passes

from .programs import program_of

_INPUTS = """
    x = Placeholder(dtype=f32, shape=[?,?])
    z = Placeholder(dtype=f32, shape=[?,?])
    ids = Placeholder(dtype=i32, shape=[?])
    k = Placeholder(dtype=i32, shape=[])
    far = Placeholder(dtype=i64, shape=[])
"""
_IMAGE = "e = ExpandDims(A, <0>); i = ExpandDims(e, <3>); "
_MATRIX = "; y = Squeeze(r, squeeze_dims=[0,3])"
_STRIDES = 'strides=[1,2,1,1], padding="SAME"'
STEPS = {
    "tanh": "y = Tanh(A)",
    "broadcast": "y = AddV2(A, z)",
    "with_input": "y = Mul(A, x)",
    "select": "c = Less(A, z); y = SelectV2(c, A, z)",
    **{
        name.lower(): f"r = {name}(A, <AXIS>, keep_dims=true); y = Sub(A, r)"
        for name in ("Sum", "Mean", "Max", "Min", "Prod")
    },
    **{
        name.lower(): f"""i = {name}(A, <AXIS>); f = Cast(i, DstT=f32)
            e = ExpandDims(f, <AXIS>); y = AddV2(A, e)"""
        for name in ("ArgMax", "ArgMin")
    },
    "softmax": "y = Softmax(A)",
    "log_softmax": "y = LogSoftmax(A)",
    "cumsum": "y = Cumsum(A, <AXIS>, reverse=true)",
    "gram": "y = MatMul(A, A, transpose_b=true)",
    "matmul": "y = MatMul(A, z, transpose_a=true)",
    "transpose": "y = Transpose(A, <[1,0]>)",
    "concat": "y = ConcatV2(A, z, A, <AXIS>)",
    "split": "s = Split(<AXIS>, A, num_split=2); y = Sub(s, s:1)",
    "reverse": "y = ReverseV2(A, <[AXIS]>)",
    "roll": "y = Roll(A, far, <AXIS>)",
    "tile": "m = Pack(k, <1>); y = Tile(A, m)",
    "pad": "r = Pack(k, <1>); p = Pack(r, <[0,2]>); y = Pad(A, p)",
    "reflect": 'y = MirrorPad(A, <[[0,0],[1,0]]>, mode="REFLECT")',
    "symmetric": 'y = MirrorPad(A, <[[1,1],[0,1]]>, mode="SYMMETRIC")',
    "flatten": "y = Reshape(A, <[1,-1]>)",
    "fold": "s = Pack(k, <-1>); y = Reshape(A, s)",
    "slice": "b = Pack(k, <0>); y = Slice(A, b, <[-1,-1]>)",
    "window": "b = Pack(<0>, k); y = Slice(A, b, <[-1,1]>)",
    "strided": "b = Pack(k); y = StridedSlice(A, b, <[-1]>, <[-2]>, end_mask=1)",
    "top_k": "y = TopKV2(A, k)",
    "gather": "y = GatherV2(A, ids, <AXIS>)",
    "gather_nd": "i = ExpandDims(ids, <1>); y = GatherNd(A, i)",
    "segments": "g = GatherV2(A, ids, <0>); y = UnsortedSegmentSum(g, ids, k)",
    "scatter": "i = ExpandDims(ids, <1>); g = GatherNd(A, i); y = TensorScatterAdd(A, i, g)",
    "bincount": """b = Bincount(ids, k, <f32[0]{}>); c = Cumsum(b, <0>); s = Sum(c, <0>)
        y = AddV2(A, s)""",
    "one_hot": "h = OneHot(ids, k, <1.0>, <0.0>); s = Sum(h, <[0,1]>); y = Mul(A, s)",
    "divide": "q = FloorDiv(k, ids); s = Sum(q, <0>); f = Cast(s, DstT=f32); y = AddV2(A, f)",
    "range": "r = Range(<0>, k, <1>); y = GatherV2(A, r, <AXIS>)",
    "size": "n = Size(A); f = Cast(n, DstT=f32); y = AddV2(A, f)",
    "fill": "s = Shape(A); f = Fill(s, <0.5>); y = ConcatV2(f, A, <AXIS>)",
    "conv": f"{_IMAGE}r = Conv2D(i, <f32[2,3,1,1]{{1,-2,3,0.5,1,-1}}>, {_STRIDES}){_MATRIX}",
    "max_pool": f"{_IMAGE}r = MaxPool(i, ksize=[1,3,2,1], {_STRIDES}){_MATRIX}",
    "average_pool": f"{_IMAGE}r = AvgPool(i, ksize=[1,3,2,1], {_STRIDES}){_MATRIX}",
    "branch": """c = Less(k, <3>)
        y = StatelessIf(c, A, ids, k, then_branch=@rows, else_branch=@columns, Tout=[f32])""",
    "loop": "w = StatelessWhile(<0>, A, ids, k, cond=@goes_on, body=@turn); y = Identity(w:1)",
}
"""Each makes a matrix `y` of the matrix `A`. A constant is written in place, between < and >."""
_FUNCTIONS = """
    function rows(a: f32, ids: i32, k: i32) -> (y: f32) {
        axis = Const(0)
        y = GatherV2(a, ids, axis)
        return y
    }
    function columns(a: f32, ids: i32, k: i32) -> (y: f32) {
        one = Const(1)
        times = Pack(one, k)
        y = Tile(a, times)
        return y
    }
    function goes_on(i: i32, a: f32, ids: i32, k: i32) -> (more: bool) {
        more = Less(i, k)
        return more
    }
    function turn(i: i32, a: f32, ids: i32, k: i32) -> (j: i32, y: f32, same: i32, still: i32) {
        one = Const(1)
        zero = Const(0)
        j = AddV2(i, one)
        chosen = GatherV2(a, ids, zero)
        total = Sum(chosen, zero)
        moved = AddV2(a, total)
        y = Sin(moved)
        return j, y, ids, k
    }
"""
_FAR = (2**31, 2**31 + 3, -(2**40) - 1, 2**62, -7)


@dataclass(frozen=True)
class PaddedGraph:
    seed: int

    def __str__(self):
        return f"{self.seed}-{'-'.join(self.names)}"

    @property
    def names(self):
        """The first is each step in turn, so that a few dozen seeds cover them all."""
        others = np.random.default_rng(self.seed).choice(list(STEPS), 2)
        return [list(STEPS)[self.seed % len(STEPS)], *others]

    @property
    def text(self):
        random = np.random.default_rng(self.seed)
        lines, last = [_INPUTS, "a = Sin(x)", "b = Neg(a)"], "b"
        for number, name in enumerate(self.names):
            lines += _spelled(STEPS[name].replace("AXIS", str(random.integers(2))), number, last)
            last = f"y{number}"
        return "\n".join([*lines, f"out = Sin({last})", "return out", _FUNCTIONS])

    @functools.cache  # noqa: B019  The graphs live as long as the test run.
    def program(self):
        """None if the steps do not fit each other for two of the usual inputs."""
        random = np.random.default_rng(self.seed)
        steps = {str(n): _usual_feeds(random) for n in range(12)}
        refused = run_steps(program_of(self.text, list(steps.values())), steps).refusals
        kept = [feeds for label, feeds in steps.items() if label not in refused]
        return program_of(self.text, kept[:5]) if len(kept) > 1 else None

    def unseen(self, count, with_nans):
        random = np.random.default_rng([self.seed, 1])
        return {f"unseen {n}": _odd_feeds(random, with_nans) for n in range(count)}


def fixed(program):
    plan = plan_passes(program, PassChoice("fix"))
    *_, last = run_graph_passes(program.graph, plan)
    return plan, exported(program, last.after, plan)


def _spelled(step, number, operand):
    lines = []

    def constant(found):
        lines.append(f"const{number}_{len(lines)} = Const({found[1]})")
        return lines[-1].split()[0]

    own = re.findall(r"(\w+) = ", step)
    for line in re.split(r"[;\n]", step):
        line = re.sub(rf"\b({'|'.join(own)})\b(?![=\[])", rf"\g<1>{number}", line.strip())
        lines.append(re.sub(r"<(.*?)>", constant, re.sub(r"\bA\b", operand, line)))
    return lines


def _matrix(random, shape):
    return random.uniform(-2, 2, shape).astype(np.float32)


def _usual_feeds(random):
    shape = 2 * random.integers(1, 4, 2)
    return {
        "x": _matrix(random, shape),
        "z": _matrix(random, shape),
        "ids": random.integers(0, 2, random.integers(1, 5), np.int32) | (random.random() < 0.5),
        "k": np.int32(random.integers(1, 4)),
        "far": np.int64(random.integers(-3, 9)),
    }


def _odd_feeds(random, with_nans):
    """Empty, single and large sizes, operands that broadcast, bad indices and huge shifts."""
    feeds, shape = _usual_feeds(random), random.choice([0, 1, 1, 2, 3, 4, 5, 7, 8, 13], 2)
    feeds["x"] = _matrix(random, shape)
    feeds["z"] = _matrix(random, np.where(random.random(2) < 0.2, 1, shape))
    feeds["far"] = np.int64(random.choice(_FAR))
    if random.random() < 0.4:
        feeds["ids"] = random.integers(-1, 5, random.integers(0, 7), np.int32)
    if random.random() < 0.4:
        feeds["k"] = np.int32(random.integers(-1, 9))
    if with_nans and feeds["x"].size and random.random() < 0.3:
        feeds["x"][-1] = np.nan
    return feeds
