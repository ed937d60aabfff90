"""Keeps a loop's counters and conditions on the host, and remembers what XLA made of them.

They take the same few values in every step, whatever the data. Calling XLA, or reading a result
back, costs far more than their arithmetic does.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from ...graph import NDArray, TensorRef
from ...ops import Array
from ...ops.context import is_static
from ..host import read_only
from ..schedule import gatherer
from .devices import Resident
from .scope import Scope

MAX_REMEMBERED = 1024
"""Sets of operands, for each executable."""

Compute: TypeAlias = Callable[[Sequence[Array]], Sequence[Array]]
"""From a compiled function's arguments to its results."""


def counter_operands(scope: Scope, result: TensorRef) -> set[str]:
    """The arguments behind a traced result, if every tensor on the way is one integer or boolean.
    Otherwise none; nor past a random draw, or a loop or branch, which might do real work."""
    arguments, seen, waiting = set(), set(), [result]
    while waiting:
        ref = waiting.pop()
        value, node = scope[ref], scope.graph[ref.node]
        if ref in seen or is_static(value):
            continue
        seen.add(ref)
        is_counter = getattr(value, "shape", None) == () and value.dtype.kind in "biu"
        if is_counter and node.op == "_Arg":
            arguments.add(node.name)
        elif not is_counter or not node.facts or node.facts.is_stateful or node.function_names:
            return set()
        waiting += node.inputs
    return arguments


def remembering(
    compute: Compute, counters: Mapping[int, set[int]], results: int, resident: Resident
) -> Compute:
    """`counters` has the places of some of the `results`, each with those of its operands.
    If they are all there is, a call whose operands have come before does not reach XLA."""
    operands = gatherer(sorted(set().union(*counters.values())))
    remembered: dict[tuple[int, ...], list[NDArray]] = {}
    only_counts = len(counters) == results

    def call(arguments: Sequence[Array]) -> Sequence[Array]:
        try:
            key = tuple(map(np.ndarray.item, operands(arguments)))
        except TypeError:  # An operand is on the device, and is not worth fetching.
            return compute(arguments)
        known = remembered.get(key)
        if known and only_counts:
            return known
        computed = list(compute(arguments))
        if known is None:
            if len(remembered) >= MAX_REMEMBERED:
                return computed
            known = remembered[key] = [read_only(computed[place]) for place in counters]
            for place, value in zip(counters, known, strict=True):
                resident.pair(value, computed[place])
        for place, value in zip(counters, known):  # noqa: B905  The check is slow.
            computed[place] = value
        return computed

    return call
