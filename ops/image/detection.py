"""The ops that follow an object detector: pruning its boxes, and cutting them from the image."""

import heapq
from typing import Any

import numpy as np

from ...graph import NDArray
from ...graph.ports import output_ports
from ..core import (
    AbstractValue,
    Array,
    NodeContext,
    OpContext,
    SymbolicShape,
    Trait,
    dims,
    evaluates,
    infers,
)
from ..core.arrays import guard_size, require_indices, take, vector
from ..core.context import ArrayModule
from ..core.numerics import lowest
from ..padding import Buffer, PadContext, pads
from ..padding.masks import align, mask
from ..sizes.polynomials import is_fixed
from ..sizes.symbolic import minimum

_SUPPRESSIONS = tuple(f"NonMaxSuppression{version}" for version in ("", "V2", "V3", "V4", "V5"))


@evaluates("NonMaxSuppressionV4", traits=Trait.SIZED_BY_DATA)
@evaluates(*_SUPPRESSIONS, traits=Trait.SIZED_BY_DATA, host_only=True)
def non_max_suppression(
    op: OpContext, boxes: NDArray, scores: NDArray, max_output_size: NDArray, *thresholds: NDArray
) -> list[Array]:
    dims.merge(op, boxes.shape, (*dims.with_rank(op, scores.shape, 1), 4))
    limit = max_output_size.item()
    guard_size(op, [limit if _is_padded(op) else min(limit, len(scores))])
    if op.compiled:
        return _suppress_compiled(op, boxes, scores, limit, *thresholds)
    options = [value.item() for value in thresholds] or [op.attr("iou_threshold")]
    if not 0 <= options[0] <= 1:
        raise op.error(f"iou_threshold must lie between 0 and 1, but is {options[0]}")
    kept = _select(boxes, scores, limit, *options)
    spare = [0] * (limit - len(kept) if _is_padded(op) else 0)
    outputs = {
        "selected_indices": np.array([*kept, *spare], np.int32),
        "selected_scores": np.array([*kept.values(), *spare], scores.dtype),
        "valid_outputs": np.array(len(kept), np.int32),
    }
    return [outputs[port.arg] for port in output_ports(op.node)]


@infers(*_SUPPRESSIONS)
def non_max_suppression_shape(
    op: NodeContext,
    boxes: AbstractValue,
    scores: AbstractValue,
    max_output_size: AbstractValue,
    *thresholds: AbstractValue,
) -> list[SymbolicShape]:
    length = dims.count(max_output_size) if _is_padded(op) else None
    return [() if port.arg == "valid_outputs" else (length,) for port in output_ports(op.node)]


@pads(*_SUPPRESSIONS[:4], run_time=["max_output_size"], always=True)
def pad_non_max_suppression(
    op: PadContext, boxes: Buffer, scores: Buffer, limit: Buffer, *thresholds: Buffer
) -> list[Buffer] | None:
    """Runs the form that pads its result to the limit, then bounds that by the number of boxes."""
    (count,) = op.sizes(limit)
    if _is_padded(op) and is_fixed(count) and not (boxes.is_bounded or scores.is_bounded):
        return None
    emit = op.emit
    boxes, scores = align(op, (boxes, 0), (scores, 0))
    asked = op.dimension(count, "max_output_size")
    most = asked.extent if _is_padded(op) else minimum(asked.extent, scores.dims[0].extent)
    overlap, least = (*(thresholds or [op.attr("iou_threshold")]), -np.inf)[:2]
    operands = mask(op, boxes, [0], 0), mask(op, scores, [0], -np.inf), emit.scalar(most)
    node = emit.node("NonMaxSuppressionV4", *operands, overlap, least, pad_to_max_output_size=True)
    found = emit.op("Minimum", node.output(1), emit.scalar(asked.size), name="count")
    dim = asked if _is_padded(op) else op.counted(found, most)
    results = [op.result(node.output(0), [dim]), op.result(found, ())]
    return results[: len(output_ports(op.node))]


def _suppress_compiled(
    op: OpContext, boxes: Array, scores: Array, limit: int, *thresholds: Array
) -> list[Array]:
    """Takes the best box that is left, `limit` times. Only a padded result has a static shape."""
    from jax import lax

    if not _is_padded(op):
        raise op.unsupported("without pad_to_max_output_size its result has no static shape")
    xp, (max_overlap, min_score) = op.xp, thresholds
    op.require((max_overlap >= 0) & (max_overlap <= 1), "iou_threshold must lie between 0 and 1")
    if not len(scores):
        return [np.zeros(limit, np.int32), np.zeros((), np.int32)]
    corners = xp.sort(boxes.astype(np.float32).reshape(-1, 2, 2), axis=1)

    def choose(left: Any, _: None) -> tuple[Array, tuple[Array, Array]]:
        best = xp.argmax(xp.where(left, scores, lowest(scores.dtype)))
        apart = _overlaps(xp, corners[best], corners) <= max_overlap
        return (left & apart).at[best].set(False), (best.astype(np.int32), left.any())

    _, (indices, found) = lax.scan(choose, xp.asarray(scores > min_score), length=limit)
    return [xp.where(found, indices, 0), found.sum(dtype=np.int32)]


def _is_padded(op: NodeContext) -> bool:
    return op.node.op.endswith(("V4", "V5")) and bool(op.attr("pad_to_max_output_size"))


def _select(
    boxes: NDArray,
    scores: NDArray,
    limit: int,
    max_overlap: float,
    min_score: float = -np.inf,
    sigma: float = 0.0,
) -> dict[int, float]:
    """The chosen boxes' scores, by index. With a `sigma`, an overlap only lowers a score."""
    corners = np.sort(boxes.astype(np.float32).reshape(-1, 2, 2), axis=1)
    # A candidate is its negated score, its index, and how many kept boxes it has already met.
    queue = [(-score, index, 0) for index, score in enumerate(scores.tolist()) if score > min_score]
    heapq.heapify(queue)
    kept: dict[int, float] = {}
    while queue and len(kept) < limit:
        negated, index, met = heapq.heappop(queue)
        overlaps = _overlaps(np, corners[index], corners[list(kept)[met:]])
        if sigma <= 0 and (overlaps > max_overlap).any():
            continue
        weight = np.exp(-0.5 / sigma * overlaps**2).prod().item() if sigma > 0 else 1.0
        if weight == 1.0:
            kept[index] = -negated
        elif -negated * weight > min_score:
            heapq.heappush(queue, (negated * weight, index, len(kept)))
    return kept


def _overlaps(xp: ArrayModule, box: Array, others: Array) -> Array:
    """Intersection over union, of boxes given as their lowest corner and their highest."""
    sides = xp.minimum(box[1], others[:, 1]) - xp.maximum(box[0], others[:, 0])
    shared = xp.maximum(sides, 0).prod(-1)
    union = (box[1] - box[0]).prod() + (others[:, 1] - others[:, 0]).prod(-1) - shared
    return xp.where(shared > 0, shared / union, 0)


@evaluates("CropAndResize", traits=Trait.ACCUMULATES)
def crop_and_resize(
    op: OpContext, images: Array, boxes: Array, box_ind: Array, crop_size: Array
) -> Array:
    xp = op.xp
    batch, height, width, depth = images.shape
    rows, columns = vector(op, op.constant(crop_size, "crop_size"), "crop_size", 2)
    dims.merge(op, boxes.shape, (*box_ind.shape, 4))
    guard_size(op, (len(boxes), rows, columns, depth))
    require_indices(op, box_ind, batch)
    y = _samples(op, boxes[:, 0], boxes[:, 2], height, rows)[:, :, None]
    x = _samples(op, boxes[:, 1], boxes[:, 3], width, columns)[:, None, :]
    pixels = images.reshape(batch * height * width, depth)

    def at(row: Array, column: Array) -> Array:
        line = box_ind.astype(op.index_dtype)[:, None, None] * height + row.astype(op.index_dtype)
        return take(op, pixels, line * width + column.astype(op.index_dtype)).astype(np.float32)

    def across(row: Array) -> Array:
        return _between(at(row, xp.floor(x)), at(row, xp.ceil(x)), x - xp.floor(x))

    if op.choice("method", "bilinear", "nearest") == "nearest":
        crops = at(xp.floor(y + 0.5), xp.floor(x + 0.5))
    else:
        crops = _between(across(xp.floor(y)), across(xp.ceil(y)), y - xp.floor(y))
    inside = (y >= 0) & (y <= height - 1) & (x >= 0) & (x <= width - 1)
    return xp.where(inside[..., None], crops, np.float32(op.attr("extrapolation_value")))


@infers("CropAndResize")
def crop_and_resize_shape(
    op: NodeContext,
    images: AbstractValue,
    boxes: AbstractValue,
    box_ind: AbstractValue,
    crop_size: AbstractValue,
) -> SymbolicShape:
    count = dims.merge_dim(op, dims.size_along(boxes.shape, 0), dims.size_along(box_ind.shape, 0))
    size = dims.with_rank(op, dims.as_shape(crop_size), 2)
    return (count, *size, dims.size_along(images.shape, 3))


def _samples(op: OpContext, first: Array, last: Array, length: int, count: int) -> Array:
    """For each box, `count` evenly spaced pixel coordinates between its edges."""
    if count == 1:
        return (0.5 * (first + last) * (length - 1))[:, None]
    step = (last - first) * (length - 1) / (count - 1)
    return (first * (length - 1))[:, None] + op.xp.arange(count, dtype=np.float32) * step[:, None]


def _between(low: Array, high: Array, fraction: Array) -> Array:
    return low + (high - low) * fraction[..., None]
