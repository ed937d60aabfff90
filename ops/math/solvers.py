"""Factorisations and linear systems, over stacks of square matrices."""

import importlib
from typing import cast

import numpy as np

from ...graph import Shape
from ..core import AbstractValue, Array, NodeContext, OpContext, Trait, evaluates, infers
from ..core.context import ArrayModule
from ..core.dims import broadcast
from ..core.numerics import widened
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
