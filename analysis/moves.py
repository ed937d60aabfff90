"""Where each element goes in an op that only moves elements."""

from collections.abc import Sequence

import numpy as np

from ..graph import NDArray, Node
from ..graph.ports import input_ports
from ..ops import OpContext, evaluate

MOST_TERMS = 64
"""How many elements are followed as expressions: enough for any shape or matrix of paddings."""
_INDEX_ARGS = frozenset(
    {
        *("shape", "dims", "perm", "axis", "dim", "concat_dim", "split_dim", "size_splits"),
        *("begin", "end", "size", "strides", "indices", "multiples", "paddings"),
    }
)


def holds_elements(node: Node) -> list[bool]:
    """For each input, whether it holds elements, as opposed to saying where they go."""
    return [port.arg not in _INDEX_ARGS for port in input_ports(node)]


def serial_numbers(node: Node, operands: Sequence[NDArray]) -> list[NDArray]:
    """The outputs, if the operands that hold elements held 1, 2, 3 and so on instead."""
    arrays, count = [], 1
    for array, is_data in zip(operands, holds_elements(node), strict=True):
        arrays.append(
            np.arange(count, count + array.size).reshape(array.shape) if is_data else array
        )
        count += array.size * is_data
    return list(map(np.asarray, evaluate(OpContext(node), arrays)))


def moved(serials: NDArray, zero: object, data: Sequence[NDArray]) -> NDArray:
    """The elements of `data` that the serial numbers stand for. Number 0 is padding."""
    first = np.array([zero], data[0].dtype)
    return np.concatenate([first, *(array.ravel() for array in data)])[serials, ...]
