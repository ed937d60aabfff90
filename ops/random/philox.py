"""Philox 4x32-10, the counter-based generator of Salmon et al. that TensorFlow draws from.

It is plain integer arithmetic, so the host and compiled code give the same bits. Each 32-bit
word is held in a uint64, which leaves room for the products.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core import Array, OpContext

_WORD = np.uint64(0xFFFFFFFF)
_MULTIPLIERS = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
_KEY_STEPS = 0x9E3779B9, 0xBB67AE85
_ROUNDS = 10
_SEED_KEY = np.uint64(0x02461E29_3EC8F720)
_MANTISSA_BITS = {"bfloat16": 7, "float16": 10, "float32": 23, "float64": 52}


@dataclass(frozen=True)
class Stream:
    """A place in the sequence: a 64-bit key, and the halves of a 128-bit counter."""

    op: OpContext
    key: Array | np.uint64
    low: Array | np.uint64
    high: Array | np.uint64

    @staticmethod
    def of_seed(op: OpContext, seed: Array) -> "Stream":
        """Scrambles a stateless op's two seeds, so that neighbouring seeds are unrelated."""
        low, high = seed.astype(np.int64).astype(np.uint64)
        a, b, c, d = Stream(op, _SEED_KEY, low, high).words(4)
        return Stream(op, a | b << 32, np.uint64(0), c | d << 32)

    def words(self, count: int) -> Array:
        low = self.low + self.op.xp.arange(-(-count // 4), dtype=np.uint64)
        high = self.high + (low < self.low).astype(np.uint64)
        a, b, c, d = low & _WORD, low >> 32, high & _WORD, high >> 32
        for turn in range(_ROUNDS):
            first = self.key + np.uint64(turn * _KEY_STEPS[0])
            second = (self.key >> 32) + np.uint64(turn * _KEY_STEPS[1])
            p, q = a * _MULTIPLIERS[0], c * _MULTIPLIERS[1]
            a, b, c, d = (q >> 32 ^ b ^ first) & _WORD, q, (p >> 32 ^ d ^ second) & _WORD, p
        return self.op.xp.stack([a, b, c, d], axis=-1).reshape(-1)[:count] & _WORD

    def bits(self, count: int, dtype: np.dtype[Any]) -> Array:
        """One word for each element, or two for a 64-bit type."""
        if dtype.itemsize < 8:
            return self.words(count)
        first, second = self.words(2 * count).reshape(count, 2).T
        return self.op.xp.asarray(
            first << 32 | second if dtype.kind == "f" else second << 32 | first
        )

    def uniform(self, count: int, dtype: np.dtype[Any]) -> Array:
        """Numbers in [0, 1), with as many random bits as the type's mantissa; at least float32."""
        steps = 2 ** _MANTISSA_BITS[dtype.name]
        return self.op.xp.divide(
            (self.bits(count, dtype) & np.uint64(steps - 1)).astype(working(dtype)), steps
        )

    def normal(self, count: int, dtype: np.dtype[Any]) -> Array:
        """By the Box-Muller transform."""
        xp, pairs = self.op.xp, -(-count // 2)
        first, second = self.uniform(2 * pairs, working(dtype)).reshape(pairs, 2).T
        radius, angle = xp.sqrt(-2 * xp.log(xp.maximum(first, 1e-7))), 2 * math.pi * second
        return xp.stack([radius * xp.sin(angle), radius * xp.cos(angle)], -1).reshape(-1)[:count]


def working(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if dtype.itemsize == 8 else np.dtype(np.float32)
