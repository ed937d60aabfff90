"""Index arithmetic as graph nodes, with what is known folded away."""

import operator
from collections.abc import Callable, Sequence
from typing import TypeAlias

from ...graph import Builder, DType, TensorRef

Integer: TypeAlias = int | TensorRef
"""A known number, or an int64 scalar. 64 bits, so that a huge `end` cannot wrap around."""
Truth: TypeAlias = bool | TensorRef


class Integers:
    def __init__(self, build: Builder) -> None:
        self.build = build

    def add(self, a: Integer, b: Integer) -> Integer:
        return b if a == 0 else a if b == 0 else self._binary("AddV2", operator.add, a, b)

    def subtract(self, a: Integer, b: Integer) -> Integer:
        return a if b == 0 else self._binary("Sub", operator.sub, a, b)

    def multiply(self, a: Integer, b: Integer) -> Integer:
        return b if a == 1 else a if b == 1 else self._binary("Mul", operator.mul, a, b)

    def floor_divide(self, a: Integer, b: int) -> Integer:
        return a if b == 1 else self._binary("FloorDiv", operator.floordiv, a, b)

    def minimum(self, a: Integer, b: Integer) -> Integer:
        return self._binary("Minimum", min, a, b)

    def maximum(self, a: Integer, b: Integer) -> Integer:
        return self._binary("Maximum", max, a, b)

    def equal(self, a: Integer, b: Integer) -> Truth:
        return self._compare("Equal", operator.eq, a, b)

    def less(self, a: Integer, b: Integer) -> Truth:
        return self._compare("Less", operator.lt, a, b)

    def at_most(self, a: Integer, b: Integer) -> Truth:
        return self._compare("LessEqual", operator.le, a, b)

    def all(self, truths: Sequence[Truth]) -> Truth:
        result: Truth = True
        for truth in truths:
            if truth is not True:
                result = truth if result is True else self.build.op("LogicalAnd", result, truth)
        return result

    def select(self, truth: Truth, then: Callable[[], Integer], otherwise: Integer) -> Integer:
        """`then` is called only if it can be chosen, so that it adds no node in vain."""
        if isinstance(truth, bool):
            return then() if truth else otherwise
        return self.build.op("SelectV2", truth, then(), otherwise, T=DType.INT64)

    def vector(self, entries: Sequence[Integer], name: str) -> TensorRef:
        if all(isinstance(entry, int) for entry in entries):
            return self.build.const(list(entries), DType.INT64, name)
        return self.build.op("Pack", entries, name=name, T=DType.INT64)

    def entry(self, tensor: TensorRef, index: Sequence[int] = ()) -> TensorRef:
        """One element of an integer tensor."""
        if index:
            ends, every_axis = [i + 1 for i in index], 2 ** len(index) - 1
            operands = tensor, list(index), ends, [1] * len(index)
            tensor = self.build.op(
                "StridedSlice", *operands, name="entry", shrink_axis_mask=every_axis
            )
        if self.build.dtype(tensor) is DType.INT64:
            return tensor
        return self.build.op("Cast", tensor, DstT=DType.INT64)

    def extent(self, tensor: TensorRef, axis: int) -> TensorRef:
        return self.entry(self.build.op("Shape", tensor, out_type=DType.INT64), [axis])

    def _binary(self, op: str, fold: Callable[[int, int], int], a: Integer, b: Integer) -> Integer:
        if isinstance(a, int) and isinstance(b, int):
            return fold(a, b)
        return self.build.op(op, a, b)

    def _compare(self, op: str, fold: Callable[[int, int], bool], a: Integer, b: Integer) -> Truth:
        if isinstance(a, int) and isinstance(b, int):
            return fold(a, b)
        return self.build.op(op, a, b)
