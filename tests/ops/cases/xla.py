import functools

import numpy as np

from jitscope.graph import DType, FunctionRef, ShapeAttr
from support import op_cases
from support.op_cases import TESTS, array, floats, ints, numbers

FUNCTIONS = """
    function add(a: f32, b: f32) -> (c: f32) {
      sum = AddV2(a, b)
      return sum
    }
    function at_least(a: f32, b: f32) -> (c: bool) {
      holds = GreaterEqual(a, b)
      return holds
    }
    function sum_and_most(a: f32, b: f32, c: f32, d: f32) -> (e: f32, f: f32) {
      sum = AddV2(a, c)
      most = Maximum(b, d)
      return sum, most
    }
    function smaller_size(a: f32, b: f32, c: i32, d: i32) -> (e: bool) {
      left = Abs(a)
      right = Abs(b)
      holds = Less(left, right)
      return holds
    }
"""
case = functools.partial(op_cases.case, through_xla=True)
calling = functools.partial(case, functions=FUNCTIONS)
ADD, X, ZERO = FunctionRef("add"), floats(4, 5), array(0)
DOT = {"dimension_numbers": numbers(2, 1, 0, 0), "precision_config": ""}
LAYOUT = numbers([], [], 2, 3, [], [0, 1], 0, 3, 0, 3, [1, 2], [1, 2])
CONVOLUTION = floats(1, 4, 4, 2), floats(2, 2, 1, 4), [2, 1], [[1, 0], [0, 1]], [1, 2], [1, 1], 2
BOTH = {"dimensions_to_reduce": [0], "reducer": FunctionRef("sum_and_most")}
ROWS = {"indices_are_sorted": False, "dimension_numbers": numbers(1, 0, 0, 1)}
# jax2tf's module for `lambda x: (jnp.tanh(x * x).sum(0), x[::-1])` with the shape `(n, 3)`.
MODULE = (TESTS / "data" / "ops" / "module.stablehlo").read_bytes().decode(errors="surrogateescape")

CASES = [
    case("XlaDot", floats(2, 3, 4), floats(2, 4, 5), **DOT),
    case(
        "XlaDotV2",
        ints(2, 3, 4, dtype="i8"),
        ints(2, 4, 5, dtype="i8"),
        preferred_element_type=DType.INT32,
        **DOT,
    ),
    case("XlaEinsum", floats(2, 3), floats(3, 4), equation="ab,bc->ca"),
    case("XlaConv", *CONVOLUTION, dimension_numbers=LAYOUT, precision_config=""),
    case(
        "XlaConvV2",
        *CONVOLUTION,
        dimension_numbers=LAYOUT,
        precision_config="",
        preferred_element_type=DType.FLOAT,
    ),
    case("XlaBroadcastHelper", floats(3), floats(2, 3, 4), [1]),
    case("XlaGather", X, array([3, 0, 9], "i32"), [1, 2], **ROWS),
    case("XlaPad", X, array(7), [1, -1], [0, 2], [1, 0]),
    case("XlaSort", X),
    case("XlaKeyValueSort", X, ints(4, 5)),
    case("XlaReducePrecision", X, exponent_bits=5, mantissa_bits=3),
    case("XlaRngBitGenerator", 2, array([7, 9], "u64"), [2, 3], dtype=DType.UINT32),
    case(
        "XlaDequantize",
        array([[0x00FF8040, 0x01020304]], "u32"),
        min_range=0.0,
        max_range=255.0,
        mode="MIN_COMBINED",
        transpose_output=True,
    ),
    case("ApproxTopK", X, k=2),
    case("ApproxTopK", X, k=2, reduction_dimension=0, is_max_k=False),
    case("XlaSplitND", X, N=4, num_splits=[2, 2], paddings=[0, 1]),
    case(
        "XlaConcatND", [floats(2, 3, seed=n) for n in range(4)], num_concats=[2, 2], paddings=[1, 0]
    ),
    calling("XlaReduce", X, ZERO, dimensions_to_reduce=[1], reducer=ADD),
    calling("XlaVariadicReduce", [X, -X], [ZERO, array(-np.inf)], **BOTH),
    calling("XlaVariadicReduceV2", [X, -X], [ZERO, array(-np.inf)], **BOTH),
    calling(
        "XlaReduceWindow",
        X,
        ZERO,
        [2, 2],
        [1, 2],
        [1, 1],
        [2, 1],
        [[0, 1], [1, 0]],
        computation=ADD,
    ),
    calling(
        "XlaScatter", X, array([3, 0, 3, 9], "i32"), floats(4, 2), update_computation=ADD, **ROWS
    ),
    calling(
        "XlaSelectAndScatter",
        X,
        [2, 3],
        [2, 2],
        [[0, 0], [1, 1]],
        floats(2, 3),
        ZERO,
        select=FunctionRef("at_least"),
        scatter=ADD,
    ),
    calling(
        "XlaVariadicSort",
        [X, ints(4, 5)],
        0,
        comparator=FunctionRef("smaller_size"),
        is_stable=True,
    ),
    case(
        "XlaCallModule",
        [floats(4, 3)],
        module=MODULE,
        version=9,
        platforms=["CPU"],
        Tout=[DType.FLOAT] * 2,
        Sout=[ShapeAttr((3,)), ShapeAttr((None, 3))],
    ),
]
