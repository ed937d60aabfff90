"""Cuts an image into the patches that a sliding window sees."""

import dataclasses
import math

from ...graph import Shape
from ..core import AbstractValue, Array, NodeContext, OpContext, dims, evaluates, infers
from ..core.arrays import zeros
from ..core.windows import Window, positions, read_window, slid_shape, spread, taps
from ..padding import Buffer, PadContext, pads
from ..padding.sliding import output_dims, prepared_input, slides_of


def _window(op: NodeContext) -> Window:
    window = read_window(op, 2, op.attr("strides"), op.attr("ksizes"))
    rates = op.attr("rates")
    if len(rates) != window.rank or (rates[0], rates[-1]) != (1, 1) or min(rates) < 1:
        raise op.error(f"its rates {list(rates)} must be [1, rows, columns, 1], all positive")
    return dataclasses.replace(window, dilations=window.space(rates))


@evaluates("ExtractImagePatches")
def extract_patches(op: OpContext, images: Array) -> Array:
    window = _window(op)
    images = window.to_channels_last(op, images)
    space = window.space(images.shape)
    counts = positions(op, window, space)
    if 0 in counts:
        depth = math.prod(window.sizes) * images.shape[-1]
        return zeros(op, (len(images), *counts, depth), images.dtype)
    padded = spread(op, images, (1, 1), window.pads(space))
    return op.xp.concatenate(list(taps(padded, window)), -1)


@infers("ExtractImagePatches")
def extract_patches_shape(op: NodeContext, images: AbstractValue) -> Shape:
    window = _window(op)
    shape = dims.with_rank(op, images.shape, window.rank)
    return slid_shape(op, window, shape, dims.product((*window.sizes, shape[-1])))


@pads("ExtractImagePatches")
def pad_extract_patches(op: PadContext, images: Buffer) -> Buffer:
    window = _window(op)
    op.require_static(images.dims[-1:], "number of channels")
    slides = slides_of(op, window, images.dims, window.sizes)
    depth = images.dims[-1].map(lambda size: size * math.prod(window.sizes))
    prepared, attrs = prepared_input(op, images, slides, 0)
    return op.apply(output_dims(window, images, slides, depth), prepared, **attrs)
