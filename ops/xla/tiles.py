"""Cuts a tensor into a grid of equal tiles, and joins them again, as a sharded model does."""

import itertools
import math

from ...graph import Builder, Shape, TensorRef
from ..array.pad_tile import padded
from ..core import AbstractValue, Array, NodeContext, OpContext, Trait, dims, evaluates, infers
from ..core.decompositions import accesses


def _paddings(op: NodeContext, grid: tuple[int, ...]) -> tuple[int, ...]:
    return op.attr("paddings") or (0,) * len(grid)


@evaluates("XlaSplitND", traits=Trait.XLA_ONLY)
def split(op: OpContext, x: Array) -> list[Array]:
    grid = op.attr("num_splits")
    tiles = [padded(op, x, [(0, amount) for amount in _paddings(op, grid)])]
    for axis, count in enumerate(grid):
        tiles = list(itertools.chain(*(op.xp.split(tile, count, axis) for tile in tiles)))
    return tiles


@infers("XlaSplitND")
def split_shape(op: NodeContext, x: AbstractValue) -> list[Shape]:
    grid = op.attr("num_splits")
    axes = zip(dims.with_rank(op, x.shape, len(grid)), _paddings(op, grid), grid, strict=True)
    return [tuple(dims.divide(op, dims.add([n, more]), k) for n, more, k in axes)] * math.prod(grid)


@evaluates("XlaConcatND", traits=Trait.XLA_ONLY)
def join(op: OpContext, tiles: list[Array]) -> Array:
    grid = op.attr("num_concats")
    for axis, count in reversed(list(enumerate(grid))):
        starts = range(0, len(tiles), count)
        tiles = [op.xp.concatenate(tiles[at : at + count], axis) for at in starts]
    (whole,) = tiles
    return whole[tuple(slice(-amount or None) for amount in _paddings(op, grid))]


@infers("XlaConcatND")
def join_shape(op: NodeContext, tiles: list[AbstractValue]) -> Shape:
    grid = op.attr("num_concats")
    shape = dims.with_rank(op, tiles[0].shape, len(grid))
    return tuple(
        n and n * k - less for n, k, less in zip(shape, grid, _paddings(op, grid), strict=True)
    )


@accesses("ReadVariableXlaSplitND")
def read_tiles(build: Builder, op: NodeContext, value: TensorRef) -> list[TensorRef]:
    attrs = {name: op.attr(name) for name in ("N", "num_splits", "paddings")}
    return list(map(build.node("XlaSplitND", value, **attrs).output, range(op.attr("N"))))


@accesses("AssignVariableXlaConcatND", writes=True)
def assign_tiles(build: Builder, op: NodeContext, _: TensorRef, *tiles: TensorRef) -> TensorRef:
    attrs = {name: op.attr(name) for name in ("num_concats", "paddings")}
    return build.op("XlaConcatND", tiles, **attrs)
