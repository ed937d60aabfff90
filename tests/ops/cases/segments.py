from support.op_cases import array, case, floats, ints

X = floats(4, 2)
KINDS = ("Sum", "Prod", "Min", "Max")
SPARSE = ("SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN")

CASES = [
    *(case(f"UnsortedSegment{kind}", X, [2, -1, 0, 2], 4) for kind in KINDS),
    *(case(f"Segment{kind}V2", X, [0, 0, 2, 2], 4, through_xla=True) for kind in KINDS),
    case("UnsortedSegmentMax", ints(2, 2, dtype="i64"), array([[0, 2], [2, 0]], "i64"), 3),
    case("UnsortedSegmentMin", floats(2, dtype="f16"), [1, 1], array(2, "i64")),
    case("UnsortedSegmentSum", floats(0, 2), ints(0), 2),
    case("UnsortedSegmentSum", X, [0, 1, 2, 3], 3, fails=True),
    case("UnsortedSegmentSum", X, [0, 1], 3, fails=True),
    *(case(f"Segment{kind}", X, [0, 0, 0, 2], sized_by_data=True) for kind in (*KINDS, "Mean")),
    case("SegmentMean", [-3, -4, 7], [0, 0, 1], sized_by_data=True),
    case("SegmentSum", floats(0), ints(0), sized_by_data=True),
    case("SegmentSum", X, [1, 0, 1, 1], fails=True),
    *(case(op, X, [3, 0, 3], [0, 2, 2], sized_by_data=True) for op in SPARSE),
    *(case(f"{op}WithNumSegments", X, [3, 0], [1, 1], 3, sized_by_data=True) for op in SPARSE),
    case("SparseSegmentSum", X, [4], [0], fails=True),
    case("Bincount", [[1, 1], [5, 0]], 3, ints(0)),
    case("Bincount", [1, 1, 2], 4, floats(3)),
    case("Bincount", [1, -1], 4, floats(0), fails=True),
    case("DenseBincount", [[1, 1, 3], [0, 2, 2]], 3, floats(2, 3)),
    case("DenseBincount", array([2, 2], "i64"), array(3, "i64"), ints(0), binary_output=True),
]
