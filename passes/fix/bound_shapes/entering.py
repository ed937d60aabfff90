"""The host's side of a tensor that enters a cluster: find its bucket, and pad to it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ....analysis.values import ValueRange
from ....analysis.values.terms import as_terms
from ....graph import Builder, DType, NDArray, Node, TensorRef, TensorType
from ....graph.attributes import BUCKETED
from ....ops.padding import Buffer, Dimension
from ....ops.sizes import symbolic
from ....ops.sizes.polynomials import Interval, Size, SizeSource
from ...rewriting.padding.scope import static_buffer
from .options import LARGEST_SIZE, Bound, Buckets


class Root(NamedTuple):
    """A bound, as the sizes inside the cluster refer to it."""

    bound: Bound
    size: Size
    bucket: Size
    table: TensorRef
    """The constant that lists the buckets of its tensor. See `bucket_table`."""
    row: int


def rank_check(build: Builder, ref: TensorRef, rank: int) -> Node:
    """Fails a call in which the tensor has another rank than the workload gave it."""
    found = build.op("Rank", ref)
    build = _anchored(build, found)
    fault = f"The fix needs {ref.short} to be of rank {rank}, but its rank is"
    message = build.const(fault, DType.STRING, "message")
    return build.node("Assert", build.op("Equal", found, rank), [message, found], name="has_rank")


def padded(
    build: Builder, ref: TensorRef, type_: TensorType, bounds: Mapping[int, Bound]
) -> tuple[Buffer, list[Root]]:
    """The tensor with zeros behind its bounded axes, up to their buckets."""
    rank = len(type_.shape or ())
    shape = build.op("Shape", ref)
    build = _anchored(build, shape)
    # One row for the low padding of each axis, which is always 0, and one for the high.
    chosen = [item for buckets in _buckets(bounds, rank) for item in (None, buckets)]
    column = build.op("Reshape", shape, [rank, 1, 1])
    paddings, table = _gaps(build, column, chosen, (rank, 2))
    marks = _marks((size is None for size in type_.shape or ()), bounds)
    buffer = static_buffer(build.op("Pad", ref, paddings, name="padded", **marks), type_)
    assert buffer is not None
    roots = {}
    for axis, bound in bounds.items():
        least = Interval(bound.buckets.of(0), math.inf)
        bucket = symbolic.fixed(SizeSource("dimension", buffer.ref, axis, (rank,)), least)
        size = symbolic.varying(
            SizeSource("element", shape, axis, (rank,)), Interval(0, bucket), str(bound)
        )
        roots[axis] = Root(bound, size, bucket, table, 2 * axis + 1)
    dims = (
        Dimension(roots[axis].size, roots[axis].bucket) if axis in roots else dim
        for axis, dim in enumerate(buffer.dims)
    )
    return Buffer(buffer.ref, buffer.dtype, tuple(dims), frozenset(roots)), list(roots.values())


def bucketed(
    build: Builder, ref: TensorRef, known: ValueRange, bounds: Mapping[int, Bound]
) -> tuple[ValueRange, list[Root]]:
    """An integer tensor whose rounded twin is the constant, while it stays a run-time value."""
    shape = known.dynamic.shape
    value = build.op("Identity", ref, name="value")
    build = _anchored(build, value)
    chosen = _buckets(bounds, known.dynamic.size)
    gaps, table = _gaps(build, build.op("ExpandDims", value, -1), chosen, shape)
    # A negative value, such as the -1 of a shape, has a meaning of its own and is kept.
    is_negative = build.op("Less", value, 0)
    rounded, marks = build.op("AddV2", value, gaps), _marks(known.dynamic.flat, bounds)
    twin = build.op("SelectV2", is_negative, value, rounded, name="bucket", **marks)
    terms: list[Size] = []
    roots = []
    for at, (is_dynamic, number) in enumerate(
        zip(known.dynamic.flat, known.known.flat, strict=True)
    ):
        least = 0 if known.lower.flat[at] >= 0 else -math.inf
        term = symbolic.fixed(SizeSource("element", twin, at, shape), Interval(least, math.inf))
        if at in bounds:
            within = Interval(symbolic.minimum(term, 0), term)
            size = symbolic.varying(
                SizeSource("element", value, at, shape), within, str(bounds[at])
            )
            roots.append(Root(bounds[at], size, term, table, at))
        terms.append(roots[-1].size if at in bounds else term if is_dynamic else int(number))
    return known.replace(terms=as_terms(terms, shape)), roots


def _marks(varying: Iterable[object], bounds: Mapping[int, Bound]) -> dict[str, bool]:
    is_complete = all(at in bounds for at, varies in enumerate(varying) if varies)
    return {BUCKETED: True} if is_complete else {}


def _buckets(bounds: Mapping[int, Bound], count: int) -> list[Buckets | None]:
    return [bounds[at].buckets if at in bounds else None for at in range(count)]


def _anchored(build: Builder, first: TensorRef) -> Builder:
    """A builder whose constants wait for the first new node, which puts them in its loop."""
    return build.within(build.scope, anchors=[first.node] if build.anchors else ())


def bucket_table(buckets: Sequence[Buckets | None], shape: tuple[int, ...]) -> NDArray:
    """A row of candidates for each size: its buckets or, for multiples and no buckets, only 0."""
    ladders = [item.ladder if item and not item.multiple else [0] for item in buckets]
    width = max(map(len, ladders))
    rows = [ladder + ladder[-1:] * (width - len(ladder)) for ladder in ladders]
    return np.reshape(rows, (*shape, width))


def _gaps(
    build: Builder, column: TensorRef, buckets: Sequence[Buckets | None], shape: tuple[int, ...]
) -> tuple[TensorRef, TensorRef]:
    """How far each size is from its bucket, with 0 for those that have none; and their table.

    Each gap is the least of (candidate - size) mod m. For a list, m is so large that a candidate
    below the size wraps round to a huge gap; for multiples the one candidate is 0.
    """
    table = build.const(bucket_table(buckets, shape), build.dtype(column), "buckets")
    moduli = np.array([(item.multiple or LARGEST_SIZE) if item else 1 for item in buckets])
    gaps = build.op("FloorMod", build.op("Sub", table, column), moduli.reshape(*shape, 1))
    return build.op("Min", gaps, -1, name="gaps"), table
