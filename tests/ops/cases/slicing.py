from support.op_cases import array, case, const, floats, ints

X = floats(2, 3, 4)
ROW = ints(8)


def strided(x, begin, end, strides, **attrs):
    return case("StridedSlice", x, const(begin), const(end), strides, **attrs)


def i64(*values):
    return array(values, "i64")


CASES = [
    case("Slice", X, [1, 0, 1], [1, 3, 2]),
    case("Slice", X, const([0, 1, 4]), [-1, -1, -1]),
    case("Slice", floats(5, dtype="f16"), i64(2), i64(3)),
    case("Slice", ROW, [8], [0]),
    case("Slice", floats(0, 2), [0, 1], [0, 1]),
    *(case("Slice", ROW, [begin], [3], fails=True) for begin in (6, -2, 2**31 - 1)),
    *(case("Slice", ROW, i64(begin), i64(3), fails=True) for begin in (2**32, 2**40 + 1)),
    case("Slice", ROW, const([6]), [3], fails=True),
    case("Slice", ROW, const([9]), [-1], fails=True),
    case("Slice", ROW, [0], [9], fails=True),
    case("Slice", ROW, [4], [-2], fails=True),
    case("Slice", X, [0], [1], fails=True),
    *(
        strided(ROW, [begin], [end], [step])
        for begin, end, step in [(1, 6, 2), (6, 1, -2), (6, 9, 1), (-3, 100, 1), (5, 2, 1)]
    ),
    strided(ROW, [-100], [-200], [-1]),
    strided(ROW, [100], [-100], [-3]),
    strided(ROW, i64(1), i64(2**62), i64(2**40)),
    strided(ROW, [3], [3], [-1], begin_mask=1, end_mask=1),
    strided(X, [1], [2], [1]),
    strided(floats(0, 3), [0, 1], [5, 3], [-1, 1]),
    strided(floats(), [0], [0], [1], new_axis_mask=1),
    strided(
        X,
        [1, 0, 0, 3],
        [2, 0, 0, 0],
        [1, 1, 1, -2],
        shrink_axis_mask=1,
        new_axis_mask=2,
        ellipsis_mask=4,
    ),
    strided(X, [0, 0], [0, 0], [1, 1], ellipsis_mask=1, new_axis_mask=3),
    strided(X, [0, 1], [0, 2], [1, 1], new_axis_mask=1, shrink_axis_mask=3),
    strided(ROW, [3], [4], [1], shrink_axis_mask=1, begin_mask=1),
    strided(ROW, [0], [8], [0], fails=True),
    strided(ROW, [0, 0], [1, 1], [1, 1], fails=True),
    strided(X, [0, 0], [0, 0], [1, 1], ellipsis_mask=3, fails=True),
    strided(ROW, [8], [9], [1], shrink_axis_mask=1, fails=True),
    strided(ROW, [3], [2], [-1], shrink_axis_mask=1, fails=True),
    # With no `const`, the index of a shrunk axis is a run-time value in compiled code.
    case("StridedSlice", ROW, [-1], [0], [1], shrink_axis_mask=1),
    case(
        "StridedSlice",
        X,
        [0, 0, -3, 2],
        [0, 0, -2, 3],
        [1, -1, 1, 1],
        new_axis_mask=1,
        begin_mask=2,
        end_mask=2,
        shrink_axis_mask=12,
    ),
    *(
        case("StridedSlice", x, [index], [index + 1], [1], shrink_axis_mask=1, fails=True)
        for x, index in [(ROW, 8), (ROW, -9), (floats(0, 2), 0)]
    ),
    *(case("XlaDynamicSlice", ROW, [start], [3], through_xla=True) for start in (2, 6, -2)),
    case("XlaDynamicSlice", X, i64(1, 5, 0), i64(1, 2, 0), through_xla=True),
    case("XlaDynamicUpdateSlice", X, floats(1, 2, 2), [1, 5, -1], through_xla=True),
    case("StridedSliceGrad", [3, 4], const([0, 3]), const([2, 0]), [1, -2], floats(2, 2)),
    case("StridedSliceGrad", [3, 4], [-1], [0], [1], floats(4), shrink_axis_mask=1),
    case("StridedSliceGrad", [3], const([0]), const([2]), [1], floats(3), fails=True),
    case("TensorStridedSliceUpdate", X, const([0, 1]), const([2, 3]), [1, 2], floats(2, 1, 4)),
    case("TensorStridedSliceUpdate", X, [1], [2], [1], floats(4), shrink_axis_mask=1),
]
