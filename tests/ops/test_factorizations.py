import numpy as np
import pytest

from jitscope.ops import OpContext, evaluate
from support.op_cases import case, floats


def factors(op, x, **attrs):
    made = case(op, x, **attrs)
    return evaluate(OpContext(made.node), made.operands)


@pytest.mark.parametrize("dtype", ["f32", "c64"])
def test_singular_vectors_give_the_matrix_back(dtype):
    x = floats(2, 4, 3, dtype=dtype)
    values, left, right = factors("Svd", x)
    np.testing.assert_allclose(left * values[:, None] @ right.conj().mT, x, atol=1e-5)
    assert [part.shape for part in factors("Svd", x, full_matrices=True)[1:]] == [
        (2, 4, 4),
        (2, 3, 3),
    ]


def test_eigenvectors_give_the_lower_triangle_back():
    x = floats(3, 3)
    values, vectors = factors("SelfAdjointEigV2", x)
    np.testing.assert_allclose(np.tril(vectors * values @ vectors.T), np.tril(x), atol=1e-5)
