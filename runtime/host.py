"""Computes single nodes on the host, with NumPy."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from ..graph import NDArray, Node
from ..ops import OpContext
from ..ops.registry import Kernel, kernel
from ..ops.state import STATE_OPS, StateContext, Variable, Variables

Value: TypeAlias = Any
"""A NumPy array, an array on a device, a resource, a TensorList or, in a prediction, a tensor
that is not computed yet. In a slot or among a node's outputs, None is a dead tensor."""

SHAPE_OPS = frozenset({"Shape", "ShapeN", "Size", "Rank"})
"""They need no tensor to be moved or computed."""


class Host:
    """Gives the executor its values. A prediction swaps in one that puts the arithmetic off."""

    computes_at_once = True

    def __init__(self, variables: Variables) -> None:
        self.variables = variables
        self.lasting = {id(value): value for value in variables.saved.values()}
        """By `id`, the arrays that last the whole run, and so are worth keeping on a device."""
        self._fetched: tuple[Value, Value] = None, None
        """The last tensor that came to the host, and its copy. Its readers often come in a row."""

    def keep(self, values: Iterable[Value]) -> None:
        """Notes that these will come again, unchanged."""
        self.lasting.update((id(value), value) for value in values if type(value) is np.ndarray)

    def kernel(self, node: Node) -> Kernel:
        """What computes a node, as often as it fires."""
        if node.op in STATE_OPS:
            return kernel(StateContext(node, self.variables))
        return kernel(OpContext(node), outline if node.op in SHAPE_OPS else self.fetch)

    def fetch(self, value: Value) -> Value:
        """Brings a tensor to the host. Resources and lists are there already."""
        if type(value) is np.ndarray or not hasattr(value, "__array__"):
            return value
        if value is not self._fetched[0]:
            self._fetched = value, np.asarray(value)
        return self._fetched[1]

    def read(self, reader: Node, variable: Variable) -> Value:
        return self.variables.read(OpContext(reader), variable)


def read_only(value: NDArray) -> NDArray:
    """A view for an array that many calls return, so that no caller can change it."""
    view = np.asarray(value).view()
    view.flags.writeable = False
    return view


def outline(value: Value) -> NDArray:
    """An array of the same type and shape that takes no memory. A handle or list is a scalar."""
    if not hasattr(value, "__array__"):
        return np.empty((), object)
    return np.broadcast_to(np.zeros((), value.dtype), value.shape)
