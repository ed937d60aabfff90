"""Ops on the diagonals of a batch of matrices."""

import math
from typing import NamedTuple

import numpy as np

from ...graph import Dim, NDArray, Shape
from ..core import AbstractValue, Array, NodeContext, OpContext, dims, evaluates, infers
from ..core.arrays import guard_size, reshaped, take, zero
from ..core.dims import Dims
from ..padding import Buffer, Dimension, PadContext, pads
from ..padding.masks import align, common, fit_axis
from ..sizes.symbolic import minimum

_MAIN = np.array(0)
_UNSTATED = np.array(-1)


class Band(NamedTuple):
    """The diagonals from `low` to `high`, where 0 is the main one and 1 is above it."""

    low: int
    high: int

    @staticmethod
    def of(op: NodeContext, k: NDArray) -> "Band":
        ends = k.ravel().tolist()
        if len(ends) not in (1, 2) or ends[0] > ends[-1]:
            raise op.error(f"k must be one diagonal or a rising pair, but is {ends}")
        return Band(ends[0], ends[-1])

    @property
    def leading(self) -> tuple[int, ...]:
        """The axis that lists the diagonals, which a single one does without."""
        return () if self.low == self.high else (self.high - self.low + 1,)

    def packed(self, op: NodeContext, rows: Dim, columns: Dim) -> Dims:
        """The shape in which the band of one matrix is stored."""
        if rows is None or columns is None:
            return (*self.leading, None)
        if not all(-rows < k < columns or k == 0 for k in self):
            raise op.error(f"k={list(self)} lies outside a matrix of {rows} by {columns}")
        return (*self.leading, min(rows + min(self.high, 0), columns - max(self.low, 0)))

    def places(self, op: OpContext, rows: int, columns: int) -> NDArray:
        """Each cell's flat place in the stored band, or -1 for a cell outside it."""
        width = self.packed(op, rows, columns)[-1] or 0
        row, column = np.ogrid[:rows, :columns]
        k = column - row
        spare = width - np.minimum(rows + np.minimum(k, 0), columns - np.maximum(k, 0))
        above, below = (op.attr("align") if op.node.op.endswith("V3") else "LEFT_LEFT").split("_")
        is_right = np.where(k >= 0, above == "RIGHT", below == "RIGHT")
        places = (self.high - k) * width + np.minimum(row, column) + spare * is_right
        return np.where((self.low <= k) & (k <= self.high), places, -1)


@evaluates("MatrixBandPart")
def band_part(op: OpContext, x: Array, lower: Array, upper: Array) -> Array:
    rows, columns = x.shape[-2:]
    fault = f"a band of {{}} below and {{}} above is wider than a matrix of {rows} by {columns}"
    op.require((lower <= rows) & (upper <= columns), fault, lower, upper)
    k = op.xp.arange(columns) - op.xp.arange(rows)[:, None]
    inside = ((lower < 0) | (-k <= lower)) & ((upper < 0) | (k <= upper))
    return op.xp.where(inside, x, zero(x.dtype))


@evaluates("MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3")
def set_diag(op: OpContext, x: Array, diagonal: Array, k: NDArray = _MAIN) -> Array:
    band, batch = Band.of(op, k), x.shape[:-2]
    dims.merge(op, diagonal.shape, (*batch, *band.packed(op, *x.shape[-2:])))
    places = band.places(op, *x.shape[-2:])
    flat = diagonal.reshape(*batch, math.prod(diagonal.shape[len(batch) :]))
    return op.xp.where(places >= 0, take(op, flat, places, len(batch)), x)


@infers("MatrixBandPart", "MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3")
def same_shape(op: NodeContext, x: AbstractValue, *others: AbstractValue) -> Shape:
    return x.shape


@pads("MatrixBandPart")
def pad_band_part(op: PadContext, x: Buffer, lower: Buffer, upper: Buffer) -> Buffer:
    return op.apply(x.dims, x, lower, upper)


@pads("MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3")
def pad_set_diag(op: PadContext, x: Buffer, diagonal: Buffer, *k: Buffer) -> Buffer:
    length = _main_diagonal(op, x, *k)
    for axis in range(x.rank - 2):
        x, diagonal = align(op, (x, axis), (diagonal, axis))
    common(op, [length, diagonal.dims[-1]])
    return op.apply(x.dims, x, fit_axis(op, diagonal, diagonal.rank - 1, length), *k)


def _main_diagonal(op: PadContext, x: Buffer, k: Buffer | None = None) -> Dimension:
    """Other diagonals are stored by their lengths, which padding would change."""
    if k and any(op.ints(k)):
        raise op.unsupported("there is no padding rule for a diagonal other than the main one")
    rows, columns = x.dims[-2:]
    return Dimension(minimum(rows.size, columns.size), minimum(rows.extent, columns.extent))


@evaluates("MatrixDiag", "MatrixDiagV2", "MatrixDiagV3")
def matrix_diag(
    op: OpContext,
    diagonal: Array,
    k: NDArray = _MAIN,
    rows: NDArray = _UNSTATED,
    columns: NDArray = _UNSTATED,
    padding: Array | None = None,
) -> Array:
    shape = _unpacked(op, diagonal.shape, k, rows, columns)
    guard_size(op, shape)
    padding = zero(diagonal.dtype) if padding is None else padding
    return set_diag(op, op.xp.full(shape, padding, diagonal.dtype), diagonal, k)


@infers("MatrixDiag", "MatrixDiagV2", "MatrixDiagV3")
def matrix_diag_shape(op: NodeContext, diagonal: AbstractValue, *operands: AbstractValue) -> Shape:
    values = [known.value for known in operands[:3] if known.value is not None]
    if diagonal.shape is None or len(values) < len(operands[:3]):
        return None
    return _unpacked(op, diagonal.shape, *(values or (_MAIN, _UNSTATED, _UNSTATED)))


@pads("MatrixDiag", "MatrixDiagV2", "MatrixDiagV3")
def pad_matrix_diag(op: PadContext, diagonal: Buffer, *operands: Buffer) -> Buffer:
    if [op.ints(operand) for operand in operands[:3]] not in ([], [[0], [-1], [-1]]):
        raise op.unsupported("there is a padding rule only for a square matrix's main diagonal")
    return op.apply((*diagonal.dims, diagonal.dims[-1]), diagonal, *operands)


def _unpacked(op: NodeContext, shape: Dims, k: NDArray, rows: NDArray, columns: NDArray) -> Dims:
    band = Band.of(op, k)
    batch, width = shape[: -1 - len(band.leading)], shape[-1]
    stated = [None if size.item() == -1 else size.item() for size in (rows, columns)]
    if width is None:
        return (*batch, *stated)
    least = width - min(band.high, 0), width + max(band.low, 0)
    if stated == [None, None]:
        return (*batch, max(least), max(least))
    return (*batch, *(low if n is None else n for n, low in zip(stated, least, strict=True)))


@evaluates("MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3")
def matrix_diag_part(
    op: OpContext, x: Array, k: NDArray = _MAIN, padding: Array | None = None
) -> Array:
    band, (*batch, rows, columns) = Band.of(op, k), x.shape
    places = band.places(op, rows, columns).ravel()
    cells = np.full([size or 0 for size in band.packed(op, rows, columns)], -1)
    cells.flat[places[places >= 0]] = np.flatnonzero(places >= 0)
    found = take(op, x.reshape(*batch, rows * columns), cells, len(batch))
    return found if padding is None else op.xp.where(cells >= 0, found, padding)


@infers("MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3")
def matrix_diag_part_shape(op: NodeContext, x: AbstractValue, *operands: AbstractValue) -> Shape:
    k = operands[0].value if operands else _MAIN
    if x.shape is None or k is None:
        return None
    return (*x.shape[:-2], *Band.of(op, k).packed(op, *x.shape[-2:]))


@pads("MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3")
def pad_matrix_diag_part(op: PadContext, x: Buffer, *operands: Buffer) -> Buffer:
    return op.apply((*x.dims[:-2], _main_diagonal(op, x, *operands[:1])), x, *operands)


@evaluates("Diag")
def diag(op: OpContext, diagonal: Array) -> Array:
    guard_size(op, diagonal.shape * 2)
    return op.xp.diag(diagonal.reshape(-1)).reshape(diagonal.shape * 2)


@infers("Diag")
def diag_shape(op: NodeContext, diagonal: AbstractValue) -> Shape:
    return dims.concatenate(diagonal.shape, diagonal.shape)


@evaluates("DiagPart")
def diag_part(op: OpContext, x: Array) -> Array:
    half = _half(op, x.shape)
    return reshaped(reshaped(x, [dims.product(half)] * 2).diagonal(), half)


@infers("DiagPart")
def diag_part_shape(op: NodeContext, x: AbstractValue) -> Shape:
    return None if x.shape is None else _half(op, x.shape)


def _half(op: NodeContext, shape: Dims) -> Dims:
    middle = len(shape) // 2
    return dims.merge(op, shape[:middle], shape[middle:]) or ()
