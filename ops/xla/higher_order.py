"""XLA's operations that apply a function of the library to single elements."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph import NDArray, Shape
from ..core import AbstractValue, Array, NodeContext, OpContext, Trait, dims, infers
from ..core.numerics import lax
from .bridge import computation, through_jax
from .dimension_numbers import fields_of
from .operations import index_vectors


def _listed(operands: Any) -> list[Any]:
    return operands if isinstance(operands, list) else [operands]


def _elementwise(op: OpContext, attribute: str) -> Callable[..., Array]:
    """A function of scalars with one result, applied to whole arrays."""
    function = computation(op, attribute)
    vectorized: Any = op.xp.vectorize(lambda *scalars: function(*scalars)[0])
    return lambda *arrays: op.xp.asarray(vectorized(*arrays))


@infers("XlaReduce", "XlaVariadicReduce", "XlaVariadicReduceV2")
def reduce_shape(op: NodeContext, operands: Any, _: Any) -> list[Shape]:
    gone = op.attr("dimensions_to_reduce")
    shapes = (operand.shape for operand in _listed(operands))
    return [x and tuple(size for axis, size in enumerate(x) if axis not in gone) for x in shapes]


@through_jax("XlaReduce", "XlaVariadicReduce", "XlaVariadicReduceV2", traits=Trait.ACCUMULATES)
def reduce(op: OpContext, operands: Any, starts: Any) -> list[Array]:
    reducer, axes = computation(op, "reducer"), op.attr("dimensions_to_reduce")
    return list(
        lax().reduce(_listed(operands), _listed(starts), lambda a, b: reducer(*a, *b), axes)
    )


@infers("XlaReduceWindow")
def reduce_window_shape(
    op: NodeContext, x: AbstractValue, _: AbstractValue, *window: AbstractValue
) -> Shape:
    values = [operand.value.tolist() for operand in window if operand.value is not None]
    if x.shape is None or len(values) < len(window):
        return dims.rank_only(x.shape)
    return tuple(
        n and max(((n - 1) * gap + sum(edges) - (size - 1) * dilation) // stride + 1, 0)
        for n, size, stride, gap, dilation, edges in zip(x.shape, *values, strict=True)
    )


@through_jax("XlaReduceWindow", traits=Trait.ACCUMULATES)
def reduce_window(op: OpContext, x: Array, start: Array, *window: NDArray) -> Array:
    sizes, strides, gaps, dilations, padding = (operand.tolist() for operand in window)
    reducer = computation(op, "computation")
    return lax().reduce_window(
        x, start, lambda a, b: reducer(a, b)[0], sizes, strides, padding, gaps, dilations
    )


@infers("XlaScatter", "XlaSelectAndScatter")
def scatter_shape(op: NodeContext, x: AbstractValue, *_: AbstractValue) -> Shape:
    return x.shape


@through_jax("XlaScatter", traits=Trait.ACCUMULATES, ignores=["indices_are_sorted"])
def scatter(op: OpContext, x: Array, indices: Array, updates: Array) -> Array:
    """A gather of the same windows tells which cell each update goes to."""
    field = fields_of(op)
    window_axes, dropped = field(1), (*field(2), *field(5))
    lengths = (updates.shape[axis] for axis in window_axes)
    sizes = [1 if axis in dropped else next(lengths) for axis in range(x.ndim)]
    places = lax().gather(
        op.xp.arange(x.size).reshape(x.shape),
        index_vectors(op, indices, sum(field(4))),
        lax().GatherDimensionNumbers(*map(field, (1, 2, 3, 5, 6))),
        sizes,
        mode="fill",
        fill_value=x.size,
    )
    return _combined(op, "update_computation", x, places, updates)


def _combined(op: OpContext, attribute: str, x: Array, places: Array, updates: Array) -> Array:
    """`x` after each update in turn. One whose flat place lies outside it is dropped."""
    combine = computation(op, attribute)

    def step(cells: Any, update: tuple[Array, Array]) -> tuple[Array, None]:
        place, value = update
        return cells.at[place].set(combine(cells[place], value)[0], mode="drop"), None

    flat = lax().scan(step, op.xp.ravel(x), (places.ravel(), op.xp.ravel(updates)))[0]
    return flat.reshape(x.shape)


@through_jax("XlaSelectAndScatter", traits=Trait.ACCUMULATES)
def select_and_scatter(
    op: OpContext,
    x: Array,
    sizes: NDArray,
    strides: NDArray,
    padding: NDArray,
    source: Array,
    start: Array,
) -> Array:
    """Each window keeps its choice while `select` holds of that and the next real cell."""
    keeps, cells = _elementwise(op, "select"), op.xp.ravel(x)
    places = np.pad(np.arange(x.size).reshape(x.shape), padding, constant_values=x.size)
    windows = np.lib.stride_tricks.sliding_window_view(places, sizes.tolist())
    windows = windows[tuple(slice(None, None, stride) for stride in strides)]

    def choose(held: Array, new: Array) -> Array:
        stays = keeps(*(op.xp.take(cells, place, mode="clip") for place in (held, new)))
        return op.xp.where((new == x.size) | (stays & (held < x.size)), held, new)

    columns: list[Array] = list(windows.reshape(-1, math.prod(sizes)).T)
    chosen = functools.reduce(choose, columns)
    return _combined(op, "scatter", op.xp.full(x.shape, start), chosen, source)


@infers("XlaVariadicSort")
def sort_shape(op: NodeContext, operands: list[AbstractValue], _: AbstractValue) -> list[Shape]:
    return [operand.shape for operand in operands]


@through_jax("XlaVariadicSort", ignores=["is_stable"])
def sort(op: OpContext, operands: list[Array], axis: NDArray) -> list[Array]:
    """JAX sorts by no comparator, so each element's place is the count of those before it."""
    rows = [op.xp.moveaxis(x, axis.item(), -1) for x in operands]
    pairs = (side for x in rows for side in (x[..., None, :], x[..., :, None]))
    precedes = _elementwise(op, "comparator")(*pairs)
    order = op.xp.argsort(precedes.sum(-1), stable=True)
    return [op.xp.moveaxis(op.xp.take_along_axis(x, order, -1), -1, axis.item()) for x in rows]
