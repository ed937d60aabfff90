import numpy as np

from support.op_cases import array, case, floats

MATRICES = floats(2, 3, 3, low=-1, high=1) + 3 * np.eye(3, dtype=np.float32)
SINGULAR = array([[1, 2], [2, 4]])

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
]
