"""Computes single nodes on the host, with NumPy."""

import contextlib
import time
from collections.abc import Iterable, Iterator

import numpy as np

from ...graph import NDArray, Node
from ...ops import OpContext, Trait, evaluate, has_trait
from ...ops.core.context import Opaque, Value
from ...ops.core.state import Kernel, StateContext, Variable, Variables


class Host:
    """The executor's kernels, variables and constants. A prediction swaps in a `LazyHost`."""

    state_context = StateContext

    def __init__(self, variables: Variables) -> None:
        self.variables = variables
        self.constants = {id(value): value for value in variables.saved.values()}
        """By `id`, the arrays that last the whole run, and so are worth keeping on a device."""
        self.preparing_s = 0.0
        """The time so far that went into getting a graph or a cluster ready to run."""

    @contextlib.contextmanager
    def preparing(self) -> Iterator[None]:
        """Keeps the time of the work inside out of the host's."""
        started, before = time.perf_counter(), self.preparing_s
        try:
            yield
        finally:
            self.preparing_s = before + time.perf_counter() - started

    def keep(self, values: Iterable[Value]) -> None:
        """Notes that these will come again, unchanged."""
        self.constants.update((id(x), x) for x in values if isinstance(x, np.ndarray))

    def kernel(self, node: Node) -> Kernel:
        """The function that computes a node, as often as it fires."""
        if has_trait(node.op, Trait.STATE):
            state = self.state_context(node, self.variables, self.kernel)
            return lambda inputs: evaluate(state, inputs)
        op, read = OpContext(node), outline if has_trait(node.op, Trait.MEASURES) else self.fetch
        return lambda inputs: evaluate(op, list(map(read, inputs)))

    def fetch(self, value: Value) -> Value:
        """Brings a tensor to the host. Resources and lists are there already."""
        return value if isinstance(value, Opaque) else np.asarray(value)

    def read(self, reader: Node, variable: Variable) -> Value:
        return self.variables.read(OpContext(reader), variable)


def outline(value: Value) -> NDArray:
    """An array of the same type and shape that takes no memory. A handle or list is a scalar."""
    if isinstance(value, Opaque):
        return np.empty((), object)
    return np.broadcast_to(np.zeros((), value.dtype), value.shape)
