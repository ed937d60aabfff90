"""Linear systems, inverses and determinants, over stacks of square matrices."""

import importlib
from typing import cast

import numpy as np

from ...graph import Shape
from ..core import AbstractValue, Array, NodeContext, OpContext, Trait, evaluates, infers
from ..core.context import ArrayModule
from ..core.dims import broadcast
from ..core.numerics import widen, widened
from .linalg import adjoint


def _square(op: OpContext, x: Array) -> Array:
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise op.error(f"its input {list(x.shape)} is not a stack of square matrices")
    return x


def _invertible(op: OpContext, x: Array) -> Array:
    """The matrices that the op's `adjoint` attribute asks for, once checked."""
    op.require(op.xp.linalg.slogdet(_square(op, x))[0] != 0, "its input is not invertible")
    return adjoint(op, x) if op.attr("adjoint") else x


@evaluates("Cholesky", traits=Trait.ACCUMULATES)
@widened
def cholesky(op: OpContext, x: Array) -> Array:
    """The factor, from the lower triangle alone; NaN for a matrix that is not positive definite."""
    if op.compiled:
        return op.xp.linalg.cholesky(_square(op, x), symmetrize_input=False)
    factors = np.empty_like(_square(op, x))
    for index in np.ndindex(x.shape[:-2]):
        try:
            factors[index] = np.linalg.cholesky(x[index])
        except np.linalg.LinAlgError:
            factors[index] = np.tril(np.full(x.shape[-2:], np.nan))
    return factors


@evaluates("MatrixInverse", traits=Trait.ACCUMULATES)
@widened
def inverse(op: OpContext, x: Array) -> Array:
    return op.xp.linalg.inv(_invertible(op, x))


@infers("Cholesky", "MatrixInverse")
def square_shape(op: NodeContext, x: AbstractValue) -> Shape:
    return x.shape


@evaluates("MatrixDeterminant", traits=Trait.ACCUMULATES)
@widened
def determinant(op: OpContext, x: Array) -> Array:
    return op.xp.linalg.det(_square(op, x))


@infers("MatrixDeterminant")
def determinant_shape(op: NodeContext, x: AbstractValue) -> Shape:
    return None if x.shape is None else x.shape[:-2]


@evaluates("MatrixSolve", traits=Trait.ACCUMULATES)
@widened
def solve(op: OpContext, matrix: Array, right: Array) -> Array:
    return op.xp.linalg.solve(_invertible(op, matrix), right)


@evaluates("MatrixTriangularSolve", traits=Trait.ACCUMULATES)
@widened
def triangular_solve(op: OpContext, matrix: Array, right: Array) -> Array:
    lower = op.attr("lower")
    if op.attr("adjoint"):
        matrix, lower = adjoint(op, matrix), not lower
    if op.compiled:
        solvers = cast(ArrayModule, importlib.import_module("jax.scipy.linalg"))
        return solvers.solve_triangular(_square(op, matrix), right, lower=lower)
    return np.linalg.solve((np.tril if lower else np.triu)(_square(op, matrix)), right)


@infers("MatrixSolve", "MatrixTriangularSolve")
def solve_shape(op: NodeContext, matrix: AbstractValue, right: AbstractValue) -> Shape:
    if matrix.shape is None or right.shape is None:
        return None
    return (*(broadcast(op, matrix.shape[:-2], right.shape[:-2]) or ()), *right.shape[-2:])


@evaluates("LogMatrixDeterminant", traits=Trait.ACCUMULATES)
def log_determinant(op: OpContext, x: Array) -> list[Array]:
    return [part.astype(x.dtype) for part in op.xp.linalg.slogdet(widen(_square(op, x)))]


@infers("LogMatrixDeterminant")
def log_determinant_shape(op: NodeContext, x: AbstractValue) -> list[Shape]:
    return [determinant_shape(op, x)] * 2


def _tridiagonal(op: OpContext, above: Array, on: Array, below: Array) -> Array:
    """The matrices with these diagonals. The last above and the first below lie outside."""
    bands = zip((above, on, below), (1, 0, -1), strict=True)
    a, b, c = (x[..., None] * op.xp.eye(on.shape[-1], k=k, dtype=on.dtype) for x, k in bands)
    return a + b + c


@evaluates("TridiagonalMatMul", traits=Trait.ACCUMULATES)
def tridiagonal_product(op: OpContext, above: Array, on: Array, below: Array, x: Array) -> Array:
    edge = op.xp.zeros_like(x[..., :1, :])
    after = op.xp.concatenate([x[..., 1:, :], edge], -2)
    before = op.xp.concatenate([edge, x[..., :-1, :]], -2)
    return above.mT * after + on.mT * x + below.mT * before


@evaluates("TridiagonalSolve", traits=Trait.ACCUMULATES, ignores=["partial_pivoting"])
def tridiagonal_solve(op: OpContext, diagonals: Array, right: Array) -> Array:
    op.choice("perturb_singular", False)
    return op.xp.linalg.solve(_tridiagonal(op, *op.xp.moveaxis(diagonals, -2, 0)), right)


@infers("TridiagonalMatMul", "TridiagonalSolve")
def tridiagonal_shape(op: NodeContext, *operands: AbstractValue) -> Shape:
    return operands[-1].shape
