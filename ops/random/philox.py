"""Philox 4x32-10, the counter-based generator of Salmon et al. that TensorFlow draws from.

It is plain arithmetic on 32-bit words, so the host and every device give the same bits.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ..core import Array, OpContext

Word: TypeAlias = Any
"""An array or a scalar of uint32."""

_MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
_KEY_STEPS = 0x9E3779B9, 0xBB67AE85
_ROUNDS = 10
_SEED_KEY = np.uint32(0x3EC8F720), np.uint32(0x02461E29)
_MANTISSA_BITS = {"bfloat16": 7, "float16": 10, "float32": 23, "float64": 52}
ZERO = np.uint32(0)


@dataclass(frozen=True)
class Stream:
    """A place in the sequence: a key of two words and a counter of four, the lowest first."""

    op: OpContext
    key: Sequence[Word]
    counter: Sequence[Word]

    @staticmethod
    def of_state(op: OpContext, key: Array, counter: Array) -> "Stream":
        """From the uint64 vectors that ops pass on."""
        return Stream(op, split(key[0]), (*split(counter[0]), *split(counter[1])))

    @staticmethod
    def of_seed(op: OpContext, seed: Array) -> "Stream":
        """Scrambles a stateless op's two seeds, so that neighbouring seeds are unrelated."""
        first, second = seed
        a, b, c, d = Stream(op, _SEED_KEY, (*split(first), *split(second))).words(4)
        return Stream(op, (a, b), (ZERO, ZERO, c, d))

    def words(self, count: int) -> Array:
        carry, counter = self.op.xp.arange(-(-count // 4), dtype=np.uint32), []
        for word in self.counter:
            counter.append(word + carry)
            carry = (counter[-1] < carry).astype(np.uint32)
        a, b, c, d = counter
        for turn in range(_ROUNDS):
            steps = (np.uint32(turn * step % 2**32) for step in _KEY_STEPS)
            first, second = (word + step for word, step in zip(self.key, steps, strict=True))
            (p, p_high), (q, q_high) = map(_product, (a, c), _MULTIPLIERS)
            a, b, c, d = q_high ^ b ^ first, q, p_high ^ d ^ second, p
        return self.op.xp.stack([a, b, c, d], axis=-1).reshape(-1)[:count]

    def bits(self, count: int, dtype: np.dtype[Any]) -> Array:
        """A uint32 for each element, or a uint64 for a 64-bit type."""
        if dtype.itemsize < 8:
            return self.words(count)
        first, second = self.words(2 * count).reshape(count, 2).T
        return join(second, first) if dtype.kind == "f" else join(first, second)

    def uniform(self, count: int, dtype: np.dtype[Any]) -> Array:
        """Numbers in [0, 1), with as many random bits as the type's mantissa; at least float32."""
        steps = 2 ** _MANTISSA_BITS[dtype.name]
        drawn: Array = (self.bits(count, dtype) & (steps - 1)).astype(working(dtype))
        return self.op.xp.divide(drawn, steps)

    def normal(self, count: int, dtype: np.dtype[Any]) -> Array:
        """By the Box-Muller transform."""
        xp, pairs = self.op.xp, -(-count // 2)
        first, second = self.uniform(2 * pairs, working(dtype)).reshape(pairs, 2).T
        radius, angle = xp.sqrt(-2 * xp.log(xp.maximum(first, 1e-7))), 2 * math.pi * second
        return xp.stack([radius * xp.sin(angle), radius * xp.cos(angle)], -1).reshape(-1)[:count]


def split(number: Any) -> tuple[Word, Word]:
    """The low and the high word of a 64-bit integer, or of an int32 with its sign extended."""
    high = number >> (32 if number.dtype.itemsize == 8 else 31)
    return number.astype(np.uint32), high.astype(np.uint32)


def join(low: Word, high: Word) -> Array:
    joined: Array = low.astype(np.uint64) | high.astype(np.uint64) << 32
    return joined


def _product(word: Word, factor: int) -> tuple[Word, Word]:
    """The low and the high word of a product, from the products of 16-bit halves."""
    low, high = word & 0xFFFF, word >> 16
    factor_high, factor_low = divmod(factor, 1 << 16)
    first = high * factor_low + (low * factor_low >> 16)
    second = low * factor_high + (first & 0xFFFF)
    return word * np.uint32(factor), high * factor_high + (first >> 16) + (second >> 16)


def working(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if dtype.itemsize == 8 else np.dtype(np.float32)
