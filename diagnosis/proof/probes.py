"""Steps with sizes that a workload never held: 1, one in between, and one past the largest."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ...graph import NDArray, Program, ShapeAttr
from ...graph.tensors import format_shape

_MOST_INTEGERS = 8
"""An input with more is taken for data, and not for sizes or positions."""
_MOST_ALONE = 3
Series = tuple[int, ...]
"""One size's value in each step. Sizes that are always equal stay so in a probe."""


class _InputSize(NamedTuple):
    input: str
    is_axis: bool
    position: int


def probes(program: Program) -> dict[str, dict[str, NDArray]]:
    """By a label that gives their sizes. They are cut or repeated from the largest step."""
    steps = program.workload.steps
    groups = _sizes(program)
    largest = max(range(len(steps)), key=lambda n: sum(series[n] for series in groups), default=0)
    made = {}
    for sizes in _choices(list(groups)):
        chosen = [sizes.get(series, series[largest]) for series in groups]
        if tuple(chosen) not in zip(*groups, strict=True):
            feeds = dict(steps[largest])
            for places, size in zip(groups.values(), chosen, strict=True):
                for place in places:
                    feeds[place.input] = _with_size(feeds[place.input], place, size)
            changed = {place.input: place for places in groups.values() for place in places}
            made[", ".join(_shown(feeds[name], place) for name, place in changed.items())] = feeds
    return made


def _sizes(program: Program) -> Mapping[Series, list[_InputSize]]:
    """The axes and the integers that vary or, if none does, the axes that may."""
    steps, groups = program.workload.steps, defaultdict(list)
    for name in steps[0] if steps else ():
        arrays = [step[name] for step in steps if name in step]
        if len(arrays) < len(steps) or len({x.ndim for x in arrays}) > 1:
            continue
        declared = program.graph[name].get("shape", ShapeAttr(None)).shape
        for axis, series in enumerate(zip(*(x.shape for x in arrays), strict=True)):
            if len(set(series)) > 1 or (declared and declared[axis] is None):
                groups[series].append(_InputSize(name, True, axis))
        is_small = len({x.shape for x in arrays}) == 1 and arrays[0].size <= _MOST_INTEGERS
        if is_small and arrays[0].dtype.kind in "iu":
            for at, series in enumerate(zip(*(x.ravel().tolist() for x in arrays), strict=True)):
                if len(set(series)) > 1:
                    groups[series].append(_InputSize(name, False, at))
    return {series: at for series, at in groups.items() if len(set(series)) > 1} or groups


def _choices(groups: list[Series]) -> Iterator[dict[Series, int]]:
    for pick in (lambda series: 1, _between, lambda series: max(series) + 1):
        yield {series: pick(series) for series in groups}
        if pick is not _between:
            yield from ({series: pick(series)} for series in groups[:_MOST_ALONE])


def _between(series: Series) -> int:
    """The middle of the widest gap."""
    seen = sorted({1, *series})
    low, high = max(zip(seen, seen[1:] or seen, strict=False), key=lambda pair: pair[1] - pair[0])
    return (low + high) // 2


def _with_size(array: NDArray, place: _InputSize, size: int) -> NDArray:
    if not place.is_axis:
        changed = array.copy()
        changed.flat[place.position] = min(size, np.iinfo(array.dtype).max)
        return changed
    if not array.shape[place.position]:
        return array
    return array.take(np.arange(size), place.position, mode="wrap")


def _shown(array: NDArray, place: _InputSize) -> str:
    return place.input + (format_shape(array.shape) if place.is_axis else f"={array.tolist()}")
