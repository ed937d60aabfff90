import numpy as np

from support.op_cases import array, case, floats

MATRICES = floats(2, 3, 3, low=-1, high=1) + 3 * np.eye(3, dtype=np.float32)
SINGULAR = array([[1, 2], [2, 4]])
ITERATED = {"max_iter": 100, "epsilon": 1e-7, "through_xla": True, "compared": 1}

CASES = [
    case("Cholesky", MATRICES),
    case("Cholesky", array([[1, 2], [2, 1]])),
    case("Cholesky", floats(2, 3), fails=True),
    case("MatrixInverse", MATRICES, adjoint=True),
    case("MatrixInverse", SINGULAR, fails=True),
    case("MatrixDeterminant", MATRICES),
    case("MatrixSolve", MATRICES, floats(2, 3, 2)),
    case("MatrixTriangularSolve", MATRICES, floats(3, 2)),
    case("MatrixTriangularSolve", MATRICES, floats(2, 3, 1), lower=False, adjoint=True),
    case("LogMatrixDeterminant", MATRICES * array([[1], [-1], [1]])),
    case("TridiagonalMatMul", *(floats(2, 1, 4, seed=n) for n in range(3)), floats(2, 4, 3)),
    case("TridiagonalSolve", floats(2, 3, 4) + array([[0], [5], [0]]), floats(2, 4, 2)),
    case("Qr", floats(2, 4, 3)),
    case("Qr", floats(3, 2), full_matrices=True),
    # A vector's sign is free; tests/ops/test_factorizations.py checks the vectors.
    case("SelfAdjointEigV2", MATRICES, compared=1),
    case("SelfAdjointEigV2", MATRICES, compute_v=False, compared=1),
    case("XlaSelfAdjointEig", MATRICES, lower=False, **ITERATED),
    case("Svd", floats(2, 4, 3), compared=1),
    case("Svd", floats(2, 3), compute_uv=False, full_matrices=True, compared=1),
    case("XlaSvd", floats(3, 2), precision_config="", **ITERATED),
]
