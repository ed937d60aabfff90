"""Checks in compiled code, which cannot raise.

A failure travels as one short vector, its *record*: the number of the check, then the values
that its message shows. Every record has the same type, so one can leave a loop or a branch.
Two travel together, as rows: one that ends the call, and one of a check that XLA does not make.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from ...graph import JitscopeError, NDArray, Node
from ...ops import Array, NodeContext

_RECORD_LENGTH = 16
FATAL, OVERLOOKED = 0, 1


@dataclass(frozen=True, slots=True)
class _Slot:
    """Where a record holds the leading elements of a run-time value."""

    start: int
    stop: int
    shape: tuple[int, ...]
    dtype: np.dtype[np.generic]

    def read(self, record: NDArray) -> object:
        words = record[self.start : self.stop]
        if jnp.issubdtype(self.dtype, jnp.inexact):
            elements = words.astype(np.int32).view(np.float32)
        else:
            elements = words.astype(self.dtype)
        if elements.size == math.prod(self.shape):
            return elements.reshape(self.shape).tolist()
        return f"[{', '.join([*map(str, elements.tolist()), '...'])}]"


@dataclass(frozen=True, slots=True)
class _CompiledCheck:
    node: Node
    fault: str
    values: tuple[object, ...]
    """A `_Slot` for each value that is known only at run time."""


class Checks:
    """The checks of one compiled function, numbered from 1."""

    def __init__(self) -> None:
        self._checks: list[_CompiledCheck] = []

    def add(self, node: Node, fault: str, values: Sequence[object]) -> Array:
        """Registers a check, and gives the record that stands for its failure."""
        words: list[Array] = [np.array([len(self._checks) + 1])]
        shown: list[object] = []
        used = 1
        for position, value in enumerate(values):
            if not isinstance(value, jax.Array):
                shown.append(np.asarray(value).tolist())
                continue
            share = min(value.size, (_RECORD_LENGTH - used) // (len(values) - position))
            shown.append(_Slot(used, used + share, value.shape, value.dtype))
            words.append(_as_words(value, share))
            used += share
        self._checks.append(_CompiledCheck(node, fault, tuple(shown)))
        join = np.concatenate if len(words) == 1 else jnp.concatenate
        return join([*words, no_failure()[0, used:]])

    def error(self, record: NDArray) -> JitscopeError | None:
        if not record[0]:
            return None
        check = self._checks[record[0] - 1]
        values = (v.read(record) if isinstance(v, _Slot) else v for v in check.values)
        return NodeContext(check.node).error(check.fault.format(*values))


def no_failure() -> NDArray:
    """In the widest integers that are on. It is made anew, since JAX remembers the type that an
    array was once narrowed to."""
    return np.zeros((2, _RECORD_LENGTH), jnp.result_type(int))


def is_sound(record: Array) -> Array:
    return record[FATAL, 0] == 0


def first_failure(outcomes: Sequence[tuple[Array, Array]]) -> Array:
    """The records of the first checks that fail, given each one's verdict by row, and record."""
    first: Array = no_failure()
    for holds, record in reversed(outcomes):
        first = jnp.where(holds[:, None], first, record)
    return first


def _as_words(value: Array, count: int) -> Array:
    flat = value.ravel()[:count]
    if jnp.issubdtype(flat.dtype, jnp.inexact):
        flat = lax.bitcast_convert_type(flat.real.astype(np.float32), np.int32)
    return flat.astype(int)
