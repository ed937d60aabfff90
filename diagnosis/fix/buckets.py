"""Chooses buckets from the signatures that a cluster got, weighing compiling against padding."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ...analysis.shapes import infer_shapes
from ...graph import TensorRef
from ...graph.facts import MATMUL_OPS
from ...graph.tensors import static_shape
from ...ops import AbstractValue, Trait, has_trait
from ...passes.fix.bound_shapes import Bound, Buckets
from ...passes.tensorflow.encapsulate import Cluster
from ...runtime.results import SignatureUse

# Rough costs on a CPU. They only have to tell whether padding or compiling dominates.
# `benchmarks/compile_cost.py` fits the first two.
_COMPILE_S = 0.06
_COMPILE_NODE_S = 0.0013
_CELL_S = 1e-9
_MULTIPLY_ADD_S = 5e-11
_SLACK = 4
_LADDER_RATIOS = (math.inf, 4, 2, 1.25)
"""How many times larger than its smallest member a bucket may be, fewest buckets first."""

Sizes = tuple[int, ...]
"""One size for each signature."""


class Varying(NamedTuple):
    tensor: TensorRef
    kind: Literal["axis", "value"]
    position: int


@dataclass(frozen=True)
class BucketChoice:
    bounds: tuple[Bound, ...]
    """The bounds to set; none if padding would cost more than the compilations that it saves."""
    signatures: int
    saved_s: float
    padding_s: float
    work_s: float = 0.0
    """What the calls take without padding."""


def choose_buckets(cluster: Cluster, uses: Sequence[SignatureUse]) -> BucketChoice | None:
    """The buckets that save the most time; None if no size or integer varies."""
    groups = _varying(uses)
    if not groups:
        return None
    compile_s = compile_seconds(cluster)
    volumes = [math.prod(max(sizes[i], 1) for sizes in groups) for i in range(len(uses))]
    largest = volumes.index(max(volumes))
    unit_s = _seconds(cluster, uses[largest]) / volumes[largest]

    def with_ratio(ratio: float) -> BucketChoice:
        ladders = {sizes: ladder_for(sizes, ratio) for sizes in groups}
        padded = [[ladders[s].of(max(s[i], 1)) for s in groups] for i in range(len(uses))]
        waste = zip(uses, padded, volumes, strict=True)
        signatures = len(set(map(tuple, padded)))
        return BucketChoice(
            tuple(
                Bound(cluster.name, *item, ladders[sizes])
                for sizes, items in groups.items()
                for item in items
            ),
            signatures,
            saved_s=compile_s * (len(uses) - signatures),
            padding_s=unit_s * sum(use.calls * (math.prod(p) - real) for use, p, real in waste),
            work_s=unit_s * sum(use.calls * real for use, real in zip(uses, volumes, strict=True)),
        )

    best = max(map(with_ratio, _LADDER_RATIOS), key=lambda c: c.saved_s - c.padding_s)
    return best if best.saved_s > best.padding_s else BucketChoice((), len(uses), 0.0, 0.0)


def compile_seconds(cluster: Cluster) -> float:
    return _COMPILE_S + _COMPILE_NODE_S * len(cluster.members)


def is_swollen(choice: BucketChoice, padded: Cluster, uses: Sequence[SignatureUse]) -> bool:
    """Whether the padded cluster does so much work that compiling less cannot pay for it.

    A bound can be far above its size, as when a size is divided by another.
    """
    total_s = sum(use.calls * _seconds(padded, use) for use in uses)
    return total_s > _SLACK * (choice.work_s + choice.saved_s)


def _varying(uses: Sequence[SignatureUse]) -> Mapping[Sizes, list[Varying]]:
    """What differs between the signatures. Those that are always equal share their buckets."""
    groups: dict[Sizes, list[Varying]] = defaultdict(list)
    for entries in zip(*(use.entries for use in uses), strict=True):
        tensor, shapes = entries[0].tensor, [entry.shape for entry in entries]
        values = [entry.value for entry in entries if entry.value is not None]
        if values and entries[0].dtype.is_integer and len(set(shapes)) == 1:
            columns = zip(*(value.ravel().tolist() for value in values), strict=True)
            found = {Varying(tensor, "value", i): sizes for i, sizes in enumerate(columns)}
        elif not values and len(set(map(len, shapes))) == 1:
            columns = zip(*shapes, strict=True)
            found = {Varying(tensor, "axis", i): sizes for i, sizes in enumerate(columns)}
        else:
            continue
        for item, sizes in found.items():
            if len(set(sizes)) > 1:
                groups[sizes].append(item)
    return groups


def ladder_for(sizes: Sizes, ratio: float) -> Buckets:
    """Buckets for these sizes. Each is a size that was seen, so the commonest need no padding."""
    steps: list[int] = []
    for size in sorted({max(size, 1) for size in sizes}, reverse=True):
        if not steps or size * ratio < steps[-1]:
            steps.append(size)
    return Buckets(sizes=tuple(reversed(steps)))


def _seconds(cluster: Cluster, use: SignatureUse) -> float:
    # A session prunes and reorders the graph, so its signature has an order of its own.
    return call_seconds(cluster, {e.tensor: AbstractValue(e.type, e.value) for e in use.entries})


def call_seconds(cluster: Cluster, entering: Mapping[TensorRef, AbstractValue]) -> float:
    """About how long one call takes."""
    arguments = dict(zip(cluster.inputs, cluster.body.arguments, strict=True))
    known = {arguments[ref].name: value for ref, value in entering.items()}
    shapes = infer_shapes(cluster.body, known)

    def size(ref: TensorRef) -> tuple[int, ...]:
        return static_shape(shapes[ref].shape) or (1,)

    seconds = 0.0
    for node in cluster.body:
        cells = math.prod(size(node.output()))
        seconds += 0 if node.op == "Const" else cells * _CELL_S
        if has_trait(node.op, Trait.CONTRACTS) and len(node.inputs) > 1:
            # A filter's or right operand's cells, per output feature, are summed for each result.
            weights = size(node.inputs[1])
            depth = math.prod(weights[-2:-1] if node.op in MATMUL_OPS else weights[:-1])
            seconds += cells * depth * _MULTIPLY_ADD_S
    return seconds
