"""Colour spaces, and the adjustments of images. The last axis holds the three channels."""

from ...graph import Shape
from ..core import AbstractValue, Array, NodeContext, OpContext, Trait, evaluates, infers
from ..core.numerics import widened
from ..padding import Buffer, PadContext, pads

_BY_PIXEL = ("RGBToHSV", "HSVToRGB", "AdjustHue", "AdjustSaturation")


def _channels(op: OpContext, images: Array) -> list[Array]:
    if images.shape[-1:] != (3,):
        raise op.error(f"its input {list(images.shape)} must have 3 channels")
    return [images[..., channel] for channel in range(3)]


def _to_hsv(op: OpContext, images: Array) -> list[Array]:
    xp, (red, green, blue) = op.xp, _channels(op, images)
    value = images.max(-1)
    chroma = value - images.min(-1)
    sixths = xp.where(
        red == value,
        (green - blue) / chroma,
        xp.where(green == value, (blue - red) / chroma + 2, (red - green) / chroma + 4),
    )
    return [xp.where(chroma > 0, sixths / 6 % 1, 0), xp.where(value > 0, chroma / value, 0), value]


def _to_rgb(op: OpContext, hue: Array, saturation: Array, value: Array) -> Array:
    sixths = hue * 6
    shares = abs(sixths - 3) - 1, 2 - abs(sixths - 2), 2 - abs(sixths - 4)
    return op.xp.stack([(1 - saturation * (1 - op.xp.clip(x, 0, 1))) * value for x in shares], -1)


@evaluates("RGBToHSV")
@widened
def rgb_to_hsv(op: OpContext, images: Array) -> Array:
    return op.xp.stack(_to_hsv(op, images), -1)


@evaluates("HSVToRGB")
@widened
def hsv_to_rgb(op: OpContext, images: Array) -> Array:
    return _to_rgb(op, *_channels(op, images))


@evaluates("AdjustHue")
@widened
def adjust_hue(op: OpContext, images: Array, delta: Array) -> Array:
    hue, saturation, value = _to_hsv(op, images)
    return _to_rgb(op, (hue + delta) % 1, saturation, value)


@evaluates("AdjustSaturation")
@widened
def adjust_saturation(op: OpContext, images: Array, scale: Array) -> Array:
    hue, saturation, value = _to_hsv(op, images)
    return _to_rgb(op, hue, op.xp.clip(saturation * scale, 0, 1), value)


@evaluates("AdjustContrastv2", traits=Trait.ACCUMULATES)
@widened
def adjust_contrast(op: OpContext, images: Array, factor: Array) -> Array:
    mean = op.xp.mean(images, (-3, -2), keepdims=True)
    return (images - mean) * factor + mean


@infers(*_BY_PIXEL, "AdjustContrastv2")
def image_shape(op: NodeContext, images: AbstractValue, *_: AbstractValue) -> Shape:
    return images.shape


@pads(*_BY_PIXEL)
def pad_pixels(op: PadContext, images: Buffer, *amount: Buffer) -> Buffer:
    op.require_static(images.dims[-1:], "number of channels")
    return op.apply(images.dims, images, *amount)
