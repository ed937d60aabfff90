"""Computes single nodes on the host, with NumPy."""

import contextlib
import functools
import time
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from ...graph import Graph, JitscopeError, NDArray, Node
from ...ops import OpContext, Trait, evaluate, has_trait
from ...ops.core.context import Opaque, Value
from ...ops.core.state import Kernel, StateContext, Variable, Variables
from ...ops.core.traits import is_dropped


class Host:
    """The executor's kernels, variables and constants. A prediction swaps in a `LazyHost`."""

    state_context = StateContext

    def __init__(self, variables: Variables) -> None:
        self.variables = variables
        self.constants = {id(value): value for value in variables.saved.values()}
        """By `id`, the arrays that last the whole run, and so are worth keeping on a device."""
        self.warnings: dict[str, str] = {}
        """By node: what went wrong there without stopping the run."""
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

    def kernel(self, node: Node, graph: Graph, is_unchecked: bool = False) -> Kernel:
        """The function that computes a node of a graph, as often as it fires."""
        if has_trait(node.op, Trait.STATE):
            simpler = functools.partial(self.kernel, graph=graph, is_unchecked=is_unchecked)
            state = self.state_context(node, self.variables, simpler)
            return lambda inputs: evaluate(state, inputs)
        op = _GoingOn(node, self) if is_unchecked and is_dropped(node) else OpContext(node, graph)
        read = outline if has_trait(node.op, Trait.MEASURES) else self.fetch
        return lambda inputs: evaluate(op, list(map(read, inputs)))

    def overlook(self, failure: JitscopeError) -> None:
        """Notes the failure of a check that XLA does not make."""
        self.warnings.setdefault(
            failure.nodes[0],
            f"{failure} XLA drops an assertion and clamps an index, so the run went on.",
        )

    def fetch(self, value: Value) -> Value:
        """Brings a tensor to the host. Resources and lists are there already."""
        return value if isinstance(value, Opaque) else np.asarray(value)

    def read(self, reader: Node, variable: Variable) -> Value:
        return self.variables.read(OpContext(reader), variable)


class _GoingOn(OpContext):
    def __init__(self, node: Node, host: Host) -> None:
        super().__init__(node)
        self._host = host

    def require(self, holds: ArrayLike, fault: str, *values: ArrayLike) -> None:
        try:
            super().require(holds, fault, *values)
        except JitscopeError as failure:
            self._host.overlook(failure)


def outline(value: Value) -> NDArray:
    """An array of the same type and shape that takes no memory. A handle or list is a scalar."""
    if isinstance(value, Opaque):
        return np.empty((), object)
    return np.broadcast_to(np.zeros((), value.dtype), value.shape)
