"""Fourier transforms over the last one, two or three axes."""

import math

from ...graph import NDArray, Shape
from ..core import AbstractValue, Array, NodeContext, OpContext, Trait, dims, evaluates, infers
from ..core.arrays import guard_size, vector, zeros
from ..core.context import numbers
from ..core.dims import Dims
from ..core.numerics import cast
from ..padding import Buffer, Dimension, PadContext, pads

_SUFFIXES = {"": 1, "2D": 2, "3D": 3}
_COMPLEX = {name + end: count for name in ("FFT", "IFFT") for end, count in _SUFFIXES.items()}
_REAL = {name + end: count for name in ("RFFT", "IRFFT") for end, count in _SUFFIXES.items()}
_AXIS_COUNTS = _COMPLEX | _REAL


def _axes(op: NodeContext, rank: int) -> range:
    count = _AXIS_COUNTS[op.node.op]
    if rank < count:
        raise op.error(f"its input must have at least {count} dimensions, but has {rank}")
    return range(rank - count, rank)


def _is_inverse(op: NodeContext) -> bool:
    return op.node.op.startswith("I")


def _spectrum(lengths: Dims) -> Dims:
    """A real signal's spectrum is symmetric, so only half of its last axis is kept."""
    *others, last = lengths
    return (*others, last and last // 2 + 1)


def _result_sizes(op: NodeContext, lengths: Dims) -> Dims:
    return lengths if _is_inverse(op) else _spectrum(lengths)


@evaluates(*_COMPLEX, traits=Trait.ACCUMULATES)
def complex_transform(op: OpContext, x: Array) -> Array:
    axes = _axes(op, x.ndim)
    transform = op.xp.fft.ifftn if _is_inverse(op) else op.xp.fft.fftn
    return cast(transform(x, axes=axes), x.dtype) if x.size else x


@infers(*_COMPLEX)
def complex_transform_shape(op: NodeContext, x: AbstractValue) -> Shape:
    return x.shape


@evaluates(*_REAL, traits=Trait.ACCUMULATES)
def real_transform(op: OpContext, x: Array, fft_length: NDArray) -> Array:
    """An input that is longer than `fft_length` calls for is cut; a shorter one is refused."""
    axes, dtype = _axes(op, x.ndim), op.output_dtype().numpy
    lengths = tuple(vector(op, fft_length, "fft_length", len(axes)))
    needed = _spectrum(lengths) if _is_inverse(op) else lengths
    if any(0 < x.shape[axis] < (size or 0) for axis, size in zip(axes, needed, strict=True)):
        raise op.error(f"its input {list(x.shape)} is too short for fft_length {list(lengths)}")
    shape = (*x.shape[: axes.start], *_result_sizes(op, lengths))
    guard_size(op, shape)
    if not (x.size and math.prod(lengths)):
        return zeros(op, shape, dtype)
    transform = op.xp.fft.irfftn if _is_inverse(op) else op.xp.fft.rfftn
    return cast(transform(x, lengths, axes), dtype)


@infers(*_REAL)
def real_transform_shape(op: NodeContext, x: AbstractValue, fft_length: AbstractValue) -> Shape:
    if x.shape is None:
        return None
    axes = _axes(op, len(x.shape))
    lengths = dims.with_rank(op, numbers(dims.as_shape(fft_length)), len(axes))
    return (*x.shape[: axes.start], *_result_sizes(op, lengths))


@pads(*_AXIS_COUNTS)
def pad_transform(op: PadContext, x: Buffer, *fft_length: Buffer) -> Buffer:
    start = _axes(op, x.rank).start
    own = x.dims[start:]
    op.require_static(own, "axis to transform")
    if fft_length:
        sizes = _result_sizes(op, tuple(op.ints(*fft_length)))
        own = tuple(Dimension.static(size or 0) for size in sizes)
    return op.apply((*x.dims[:start], *own), x, *fft_length)
