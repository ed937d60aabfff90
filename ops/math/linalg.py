"""Matrix products."""

import re
import string
from collections.abc import Sequence

from ...graph import Builder, Dim, Shape, TensorRef
from ...graph.facts import BATCH_MATMUL_OPS, MATMUL_OPS
from ..core import (
    AbstractValue,
    Array,
    NodeContext,
    OpContext,
    SymbolicShape,
    Trait,
    evaluates,
    infers,
)
from ..core.decompositions import decomposes
from ..core.dims import S, broadcast, merge, merge_dim, with_rank
from ..core.numerics import FULL_PRECISION, cast, lax, matmul, widen, widened
from ..padding import Buffer, Dimension, PadContext, masks, pads
from ..padding.layout import compact
from ..padding.masks import align, broadcast_dims, common, fit_axis, mask_contracted, stretch

_HINTS = ["grad_a", "grad_b", "a_is_sparse", "b_is_sparse"]
_EQUATION = re.compile(r"(?:[a-zA-Z]*(?:\.\.\.[a-zA-Z]*)?(?:,|->|$))+")


@evaluates("MatMul", "SparseMatMul", traits=Trait.CONTRACTS | Trait.ACCUMULATES, ignores=_HINTS)
@widened
def matrix_product(op: OpContext, a: Array, b: Array) -> Array:
    flip_a, flip_b = op.attr("transpose_a"), op.attr("transpose_b")
    if (a.ndim, b.ndim) != (2, 2) or a.shape[not flip_a] != b.shape[flip_b]:
        raise op.error(f"matrices {list(a.shape)} and {list(b.shape)} cannot be multiplied")
    if op.compiled:
        contracted = ((int(not flip_a),), (int(flip_b),))
        return lax().dot_general(a, b, (contracted, ((), ())), precision=FULL_PRECISION)
    return (a.T if flip_a else a) @ (b.T if flip_b else b)


def _product_sizes(
    op: NodeContext, a: Sequence[S | None], b: Sequence[S | None], flip_a: bool, flip_b: bool
) -> tuple[S | None, S | None]:
    merge_dim(op, a[not flip_a], b[flip_b])
    return a[flip_a], b[not flip_b]


@infers("MatMul", "SparseMatMul")
def matrix_product_shape(op: NodeContext, a: AbstractValue, b: AbstractValue) -> SymbolicShape:
    shapes = with_rank(op, a.sizes, 2), with_rank(op, b.sizes, 2)
    return _product_sizes(op, *shapes, op.attr("transpose_a"), op.attr("transpose_b"))


@pads(*MATMUL_OPS, interleaved=True)
def pad_matmul(op: PadContext, a: Buffer, b: Buffer) -> Buffer:
    flags = ("transpose_a", "transpose_b") if op.node.op == "MatMul" else ("adj_x", "adj_y")
    flip_a, flip_b = map(op.attr, flags)
    if flip_a or b.rank > 2:
        a = compact(op, a)
    (a, b), batch = masks.broadcast(op, [a, b], skip=2)
    inner_a, rows = (a.rank - 2, -1) if flip_a else (a.rank - 1, -2)
    inner_b, columns = (b.rank - 1, -2) if flip_b else (b.rank - 2, -1)
    a, b = align(op, (a, inner_a), (b, inner_b))
    dims = [*batch, a.dims[rows], b.dims[columns]]
    return op.apply(dims, mask_contracted(op, a, [inner_a]), mask_contracted(op, b, [inner_b]))


def adjoint(op: OpContext, x: Array) -> Array:
    return op.xp.conj(x.mT) if x.dtype.kind == "c" else x.mT


@evaluates(
    *BATCH_MATMUL_OPS, traits=Trait.CONTRACTS | Trait.ACCUMULATES, ignores=["grad_x", "grad_y"]
)
def batch_product(op: OpContext, x: Array, y: Array) -> Array:
    if x.ndim < 2 or y.ndim < 2:
        raise op.error(f"operands {list(x.shape)} and {list(y.shape)} are not both matrices")
    dtype = op.output_dtype().numpy
    x, y = widen(cast(x, dtype)), widen(cast(y, dtype))
    x = adjoint(op, x) if op.attr("adj_x") else x
    y = adjoint(op, y) if op.attr("adj_y") else y
    return cast(matmul(op, x, y), dtype)


@infers(*BATCH_MATMUL_OPS)
def batch_product_shape(op: NodeContext, x: AbstractValue, y: AbstractValue) -> SymbolicShape:
    if x.sizes is None or y.sizes is None:
        return None
    sizes = _product_sizes(op, x.sizes[-2:], y.sizes[-2:], op.attr("adj_x"), op.attr("adj_y"))
    return (*(broadcast(op, x.sizes[:-2], y.sizes[:-2]) or ()), *sizes)


def einsum_labels(op: NodeContext, ranks: Sequence[int]) -> tuple[list[str], str]:
    """One letter an axis for each operand and for the result; an ellipsis gets unused letters."""
    equation = op.attr("equation").replace(" ", "")
    left, arrow, result = equation.partition("->")
    terms = left.split(",")
    if not arrow or not _EQUATION.fullmatch(equation) or len(terms) != len(ranks):
        raise op.error(f"'{equation}' is not an equation for {len(ranks)} operands")
    hidden = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    spare = "".join(letter for letter in string.ascii_letters if letter not in equation)
    batch = spare[: max(hidden)]
    labels = [
        term.replace("...", batch[len(batch) - count :])
        for term, count in zip(terms, hidden, strict=True)
    ]
    if list(map(len, labels)) != list(ranks) or (batch and "..." not in result):
        raise op.error(f"'{equation}' does not fit operands of ranks {list(ranks)}")
    return labels, result.replace("...", batch)


@evaluates("Einsum", traits=Trait.CONTRACTS | Trait.ACCUMULATES)
def einsum(op: OpContext, operands: list[Array]) -> Array:
    labels, result = einsum_labels(op, [x.ndim for x in operands])
    options = {"precision": FULL_PRECISION} if op.compiled else {"optimize": True}
    product = op.xp.einsum(f"{','.join(labels)}->{result}", *map(widen, operands), **options)
    return cast(product, operands[0].dtype)


@infers("Einsum")
def einsum_shape(op: NodeContext, operands: list[AbstractValue]) -> Shape:
    shapes = [x.shape for x in operands if x.shape is not None]
    equation = op.attr("equation").replace(" ", "")
    if len(shapes) < len(operands):
        result = equation.partition("->")[2]
        return None if "..." in result else (None,) * len(result)
    labels, result = einsum_labels(op, [len(shape) for shape in shapes])
    sizes: dict[str, list[Dim]] = {}
    for term, shape in zip(labels, shapes, strict=True):
        for label, size in zip(term, shape, strict=True):
            sizes.setdefault(label, []).append(size)

    def size_of(label: str) -> Dim:
        """The size behind a label. Only the axes of an ellipsis broadcast."""
        if label in equation:
            return merge_dim(op, *sizes.get(label, ()))
        return with_rank(op, broadcast(op, *((size,) for size in sizes[label])), 1)[0]

    return tuple(map(size_of, result))


@pads("Einsum")
def pad_einsum(op: PadContext, xs: list[Buffer]) -> Buffer:
    labels, kept = einsum_labels(op, [x.rank for x in xs])
    dims: dict[str, Dimension] = {}
    for label in dict.fromkeys("".join(labels)):
        places = [
            (at, axis) for at, own in enumerate(labels) for axis, x in enumerate(own) if x == label
        ]
        column = [xs[at].dims[axis] for at, axis in places]
        # Only the axes under an ellipsis broadcast.
        if label in op.attr("equation"):
            dims[label], adjust = common(op, column), fit_axis
        else:
            dims[label], adjust = broadcast_dims(op, column), stretch
        for at, axis in places:
            xs[at] = adjust(op, xs[at], axis, dims[label])
    masked = [
        mask_contracted(op, x, [axis for axis, label in enumerate(own) if label not in kept])
        for x, own in zip(xs, labels, strict=True)
    ]
    return op.apply([dims[label] for label in kept], masked)


@decomposes("XlaEinsum", traits=Trait.CONTRACTS | Trait.ACCUMULATES)
def xla_einsum(build: Builder, op: NodeContext, a: TensorRef, b: TensorRef) -> TensorRef:
    return build.op("Einsum", [a, b], equation=op.attr("equation"))


@evaluates("Cross", traits=Trait.ACCUMULATES)
@widened
def cross(op: OpContext, a: Array, b: Array) -> Array:
    if a.shape != b.shape or a.shape[-1:] != (3,):
        raise op.error(f"{list(a.shape)} and {list(b.shape)} are not equal stacks of 3-vectors")
    return op.xp.cross(a, b)


@infers("Cross")
def cross_shape(op: NodeContext, a: AbstractValue, b: AbstractValue) -> Shape:
    return merge(op, a.shape, b.shape)
