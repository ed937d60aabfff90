"""QR, eigenvalues and singular values. The sign of a vector may differ from TensorFlow's."""

from typing import Any

import numpy as np

from ...graph import Dim, Shape
from ..core import AbstractValue, Array, NodeContext, OpContext, Trait, evaluates, infers
from ..core.numerics import widen
from .linalg import adjoint

_ITERATIONS = ["max_iter", "epsilon", "precision_config"]


def _matrices(op: OpContext, x: Array) -> Array:
    if x.ndim < 2:
        raise op.error(f"its input {list(x.shape)} is not a stack of matrices")
    return widen(x)


def _like(x: Array, factors: Any) -> list[Array]:
    return [factor.astype(x.dtype) for factor in factors]


def _sides(x: AbstractValue) -> tuple[tuple[Dim, ...], Dim, Dim, Dim]:
    """The batch, the rows, the columns and the lesser of those two."""
    *batch, rows, columns = x.shape or ()
    return (
        tuple(batch),
        rows,
        columns,
        None if rows is None or columns is None else min(rows, columns),
    )


@evaluates("Qr", traits=Trait.ACCUMULATES)
def qr(op: OpContext, x: Array) -> list[Array]:
    mode = "complete" if op.attr("full_matrices") else "reduced"
    return _like(x, op.xp.linalg.qr(_matrices(op, x), mode))


@infers("Qr")
def qr_shape(op: NodeContext, x: AbstractValue) -> list[Shape]:
    if x.shape is None:
        return [None, None]
    batch, rows, columns, least = _sides(x)
    inner = rows if op.attr("full_matrices") else least
    return [(*batch, rows, inner), (*batch, inner, columns)]


@evaluates("SelfAdjointEigV2", "XlaSelfAdjointEig", traits=Trait.ACCUMULATES, ignores=_ITERATIONS)
def eigenvalues(op: OpContext, x: Array) -> list[Array]:
    """From one triangle alone."""
    options = {"symmetrize_input": False} if op.compiled else {}
    triangle = "L" if op.node.get("lower", True) else "U"
    values, vectors = op.xp.linalg.eigh(_matrices(op, x), triangle, **options)
    return _like(x, [values, vectors if op.node.get("compute_v", True) else np.zeros(0)])


@infers("SelfAdjointEigV2", "XlaSelfAdjointEig")
def eigenvalues_shape(op: NodeContext, x: AbstractValue) -> list[Shape]:
    return [x.shape and x.shape[:-1], x.shape if op.node.get("compute_v", True) else (0,)]


@evaluates("Svd", "XlaSvd", traits=Trait.ACCUMULATES, ignores=_ITERATIONS)
def singular_values(op: OpContext, x: Array) -> list[Array]:
    if not op.node.get("compute_uv", True):
        return _like(x, [op.xp.linalg.svd(_matrices(op, x), compute_uv=False), *np.zeros((2, 0))])
    left, values, right = op.xp.linalg.svd(_matrices(op, x), op.node.get("full_matrices", True))
    return _like(x, [values, left, adjoint(op, right)])


@infers("Svd", "XlaSvd")
def singular_values_shape(op: NodeContext, x: AbstractValue) -> list[Shape]:
    if x.shape is None:
        return [None, None, None]
    batch, rows, columns, least = _sides(x)
    is_full = op.node.get("full_matrices", True)
    vectors: list[Shape] = [(*batch, n, n if is_full else least) for n in (rows, columns)]
    return [(*batch, least), *(vectors if op.node.get("compute_uv", True) else [(0,), (0,)])]
