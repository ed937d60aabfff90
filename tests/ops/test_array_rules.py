"""What recorded answers cannot show: messages, guards, strings and the masks of a strided slice."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jitscope.graph import Builder, DType, Graph, JitscopeError, Node, UnsupportedError
from jitscope.ops import AbstractValue, OpContext, evaluate, infer
from jitscope.ops.array.strided import Index, expand_masks


def node_and_operands(op, *operands, **attrs):
    build = Builder(Graph({}))
    node = build.node(op, *operands, name="n", **attrs)
    return node, [build.nodes[ref.node].attrs["value"].array for ref in node.inputs]


def run(op, *operands, **attrs):
    node, values = node_and_operands(op, *operands, **attrs)
    return evaluate(OpContext(node), values)


MILLION = 10**6
ROW = np.arange(8, dtype=np.int32)


@pytest.mark.parametrize(
    ("op", "operands"),
    [
        ("Fill", ([MILLION, MILLION], 1.0)),
        ("Tile", ([[1.0]], [MILLION, MILLION])),
        ("Range", (np.int64(0), np.int64(10**12), np.int64(1))),
        ("BroadcastTo", (1.0, [MILLION, MILLION])),
        ("Pad", ([[1.0]], [[0, MILLION], [MILLION, 0]])),
        ("OneHot", (np.zeros(1000, np.int32), 10**9, 1.0, 0.0)),
        ("ScatterNd", ([[0, 0]], [1.0], [MILLION, MILLION])),
        ("UnsortedSegmentSum", ([1.0], [0], np.int64(10**12))),
    ],
)
def test_an_absurd_size_is_refused_before_anything_is_allocated(op, operands):
    with pytest.raises(JitscopeError, match=rf"Node 'n' \({op}\).* GiB, and the limit is"):
        run(op, *operands)


@pytest.mark.parametrize(
    ("op", "operands", "message"),
    [
        ("Slice", (ROW, [6], [3]), r"begin \[6\] of size \[3\] is out of range for shape \[8\]"),
        ("GatherV2", (ROW, [2, -1], 0), "index -1 is out of range for a dimension of size 8"),
        ("Reshape", (ROW, [3, -1]), r"shape \[8\] cannot take shape \[3, -1\]"),
        ("Assert", (False, ["x {0} is ", ROW, ", not", 5]), r"x \{0\} is \[0, 1, 2\], not 5"),
    ],
)
def test_an_error_names_the_values_at_fault(op, operands, message):
    with pytest.raises(JitscopeError, match=message):
        run(op, *operands)


def test_an_assertion_that_holds_gives_nothing():
    assert run("Assert", True, ["never shown"]) == []


def test_a_policy_that_no_rule_handles_is_refused():
    with pytest.raises(UnsupportedError, match="bad_indices_policy='IGNORE'"):
        run("GatherNd", ROW, [[9]], bad_indices_policy="IGNORE")


def test_a_size_too_large_for_its_type_is_an_error():
    node = Node("n", "Size", attrs={"T": DType.BOOL})
    with pytest.raises(JitscopeError, match="does not fit in int32"):
        evaluate(OpContext(node), [np.broadcast_to(True, (MILLION, MILLION))])


@pytest.mark.parametrize(
    ("op", "operands", "attrs", "expected"),
    [
        ("GatherV2", (["a", "b"], 1, 0), {}, b"b"),
        ("StridedSlice", (["a", "b"], [0], [1], [1]), {"shrink_axis_mask": 1}, b"a"),
        ("Unpack", (["a"],), {"num": 1}, b"a"),
        ("Pad", (["a"], [[1, 0]]), {}, [b"", b"a"]),
        ("ZerosLike", (["a"],), {}, [b""]),
        ("Fill", ([2], "a"), {}, [b"a", b"a"]),
        ("Unique", (["b", "a", "b"],), {}, [b"b", b"a"]),
    ],
)
def test_strings_stay_arrays(op, operands, attrs, expected):
    result = run(op, *operands, **attrs)[0]
    assert (result.dtype, result.tolist()) == (object, expected)


def test_masks_expand_to_one_entry_for_each_axis():
    masks = {"shrink_axis_mask": 1, "new_axis_mask": 2, "ellipsis_mask": 4, "end_mask": 8}
    assert expand_masks(Node("n", "StridedSlice", attrs=masks), rank=4, count=4) == [
        Index("shrink", 0, has_begin=True),
        Index("new", 1),
        Index("range"),
        Index("range"),
        Index("range", 3, has_begin=True, has_end=False),
    ]


ENDS = st.none() | st.integers(-6, 6)
RANGES = st.builds(slice, ENDS, ENDS, st.sampled_from([-3, -2, -1, 1, 2, 3]))
KEYS = st.lists(RANGES | st.integers(-2, 1) | st.sampled_from([None, ...]), min_size=1, max_size=4)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(KEYS.filter(lambda key: key.count(...) <= 1))
def test_a_strided_slice_is_pythons_indexing(key):
    def as_index(item):
        return item if isinstance(item, int) else None

    def mask(holds):
        return sum(1 << position for position, item in enumerate(key) if holds(item))

    x = np.arange(120, dtype=np.int32).reshape(2, 3, 4, 5)
    slices = [item if isinstance(item, slice) else slice(as_index(item), None) for item in key]
    node, values = node_and_operands(
        "StridedSlice",
        x,
        [item.start or 0 for item in slices],
        [item.stop or 0 for item in slices],
        [item.step or 1 for item in slices],
        begin_mask=mask(lambda item: isinstance(item, slice) and item.start is None),
        end_mask=mask(lambda item: isinstance(item, slice) and item.stop is None),
        ellipsis_mask=mask(lambda item: item is ...),
        new_axis_mask=mask(lambda item: item is None),
        shrink_axis_mask=mask(lambda item: isinstance(item, int)),
    )
    np.testing.assert_array_equal(evaluate(OpContext(node), values)[0], x[tuple(key)], strict=True)
    assert infer(node, list(map(AbstractValue.of, values)))[0].shape == x[tuple(key)].shape
