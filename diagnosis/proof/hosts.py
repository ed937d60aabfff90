"""The hosts that a proof runs graphs on: one repeats its draws, and one rounds differently."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...graph import Graph, NDArray, Node
from ...ops import Trait, has_trait
from ...ops.core.context import Value
from ...ops.core.state import Kernel, Variables
from ...ops.core.traits import rounds
from ...runtime.executor.host import Host

_ULPS = 8
"""How far a result of 32 or 64 bits is moved at most. XLA's own functions are a few ulps off."""


class RepeatingHost(Host):
    """A random op draws the same numbers whatever its name, which inlining changes."""

    def kernel(self, node: Node, graph: Graph, is_unchecked: bool = False) -> Kernel:
        is_unseeded = (
            has_trait(node.op, Trait.RANDOM) and node.get("seed") == node.get("seed2") == 0
        )
        return super().kernel(
            node.with_attrs({"seed": 1}) if is_unseeded else node, graph, is_unchecked
        )


class JitteringHost(RepeatingHost):
    """Moves every rounded result a little, as another compiler or order of summing would."""

    def __init__(self, variables: Variables, seed: int) -> None:
        super().__init__(variables)
        self._factor = np.random.default_rng(seed).integers(1 << 63, dtype=np.uint64) | np.uint64(1)

    def kernel(self, node: Node, graph: Graph, is_unchecked: bool = False) -> Kernel:
        compute = super().kernel(node, graph, is_unchecked)
        if not rounds(node):
            return compute
        is_summing = has_trait(node.op, Trait.ACCUMULATES)

        def jitter(inputs: Sequence[Any]) -> list[Value]:
            floats = [at for at, x in enumerate(inputs) if is_inexact(x)]
            if all(_is_short(inputs[at]) for at in floats):
                outputs = compute(inputs)
                if all(_is_short(x) for x in outputs if is_inexact(x)):
                    return outputs
            # The error of a sum goes with the size of its terms, which may cancel.
            first = floats[:1] if is_summing else []
            moved = [self._moved(x) if at in first else x for at, x in enumerate(inputs)]
            return [self._moved(x) if is_inexact(x) else x for x in compute(moved)]

        return jitter

    def _moved(self, x: NDArray) -> NDArray:
        """Equal values move alike, so that ties stay ties."""
        bits = np.abs(x).astype(np.float64).view(np.uint64)
        for _ in range(2):
            bits = np.multiply(bits ^ bits >> np.uint64(29), self._factor)  # `*` warns on scalars.
        noise = np.asarray(bits).view(np.int64) * 2.0**-63
        ulps = _ULPS if x.itemsize > 2 else 1
        return np.asarray(x * (1 + ulps * precision(x)[0] * noise)).astype(x.dtype)


def precision(x: NDArray) -> tuple[float, float]:
    """Its type's epsilon, and its smallest normal number."""
    import ml_dtypes

    describe: Any = ml_dtypes.finfo
    return float(describe(x.dtype).eps), float(describe(x.dtype).tiny)


def is_inexact(x: Value) -> bool:
    return isinstance(x, np.ndarray) and x.dtype.kind in "fcV"


def _is_short(x: NDArray) -> bool:
    """Whether it holds only numbers such as 3 or 0.25, on which arithmetic is exact."""
    return all(bool((part * 16 % 1 == 0).all()) for part in (x.flat[:8].real, x.real))
