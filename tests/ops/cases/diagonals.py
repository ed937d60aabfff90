from support.op_cases import array, case, floats, ints

X = floats(2, 3, 4)
ALIGNMENTS = ("RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT")

CASES = [
    *(case("MatrixBandPart", X, *band) for band in [(-1, 0), (0, -1), (1, 2), (0, 0)]),
    case("MatrixBandPart", ints(0, 2), array(0, "i64"), array(1, "i64")),
    case("MatrixBandPart", X, 4, 0, fails=True),
    case("Diag", floats(2, 2)),
    case("DiagPart", floats(2, 3, 2, 3)),
    case("DiagPart", floats(2, 3), fails=True),
    case("MatrixDiag", floats(2, 3, dtype="f16")),
    case("MatrixDiag", floats(0)),
    case("MatrixDiagV2", floats(2, 3), [0, 1], -1, -1, 9.0),
    case("MatrixDiagV3", floats(2), -1, 3, -1, 0.0),
    case("MatrixDiagV3", floats(2), 1, -1, -1, 0.0),
    case("MatrixDiagV3", floats(3), 0, 2, 2, 0.0, fails=True),
    *(case("MatrixDiagV3", floats(2, 4, 3), [-1, 2], 3, 4, 9.0, align=way) for way in ALIGNMENTS),
    case("MatrixDiagPart", X),
    case("MatrixDiagPartV2", X, [-2, 1], 9.0),
    case("MatrixDiagPartV3", X, 2, 0.0),
    case("MatrixDiagPartV3", X, 4, 0.0, fails=True),
    *(case("MatrixDiagPartV3", X, [-2, 3], 9.0, align=way) for way in ALIGNMENTS),
    case("MatrixSetDiag", X, floats(2, 3)),
    case("MatrixSetDiag", X, floats(2, 4), fails=True),
    case("MatrixSetDiagV2", X, floats(2, 2), -1),
    case("MatrixSetDiagV3", X, floats(2, 3, 3), [1, 3]),
]
