"""The host of `explain`, which goes past an op that it cannot run by assuming shapes."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ...analysis.shapes.nodes import infer_node
from ...graph import DType, Graph, JitscopeError, Node, Shape, TensorType, UnsupportedError
from ...graph.ports import input_ports
from ...graph.tensors import format_shape, static_shape
from ...ops import EVALUATIONS, AbstractValue
from ...ops.core.context import Opaque, Value
from ...ops.core.dims import compatible
from ...ops.core.state import Kernel, Variables
from .lazy_host import LazyHost, put_off

_FIRST_SIZE = 256
"""The first made-up size. It is large, so that a crop or a convolution fits."""


class AssumedValueError(UnsupportedError):
    """A prediction has come to need a value of which only the shape was assumed."""


class AssumingHost(LazyHost):
    def __init__(self, variables: Variables) -> None:
        super().__init__(variables)
        self.assumptions: dict[str, str] = {}
        """By node, in words."""

    def kernel(self, node: Node, graph: Graph, is_unchecked: bool = False) -> Kernel:
        if node.op in EVALUATIONS:
            return super().kernel(node, graph, is_unchecked)
        return _Assumption(node, graph, self)

    def past(self, failure: JitscopeError, results: Sequence[TensorType]) -> list[Value]:
        """Stands in for the results of a compiled call whose nodes have failed on the host."""
        shapes = [static_shape(result.shape) for result in results]
        types = [
            (x.dtype.numpy, n)
            for x, n in zip(results, shapes, strict=True)
            if x.dtype and n is not None
        ]
        if len(types) < len(results) or isinstance(failure, UnsupportedError):
            raise failure
        self.warnings.setdefault(
            next(iter(failure.nodes), ""),
            f"{failure} XLA checks nothing while it runs, so in TensorFlow this gives wrong "
            "results in silence. `run` stops there.",
        )

        def refuse(_: Sequence[Value]) -> list[Any]:
            raise failure

        return put_off(refuse, (), types)


class _Assumption:
    """The kernel of one such node."""

    def __init__(self, node: Node, graph: Graph, host: AssumingHost) -> None:
        self._node, self._graph, self._host = node, graph, host
        self._sizes: dict[Hashable, int] = {}

    def __call__(self, inputs: Sequence[Any]) -> list[Value]:
        operands = [_known(x) for x in inputs]
        inferred = infer_node(self._graph, self._node, operands)
        first = next((x.shape for x in operands if x.type.dtype), None)
        results: list[Value] = []
        said: dict[str, None] = {}
        for port, dtype in enumerate(self._dtypes(inferred)):
            if dtype in (None, DType.RESOURCE, DType.VARIANT):
                results.append(Opaque())
                continue
            declared = inferred[port].shape if port < len(inferred) else None
            shape, assumption = self._shape(declared, first, inputs)
            results += put_off(self._refuse, (), [(dtype.numpy, shape)])
            said[assumption] = None
        if said:
            self._host.assumptions[self._node.name] = (
                f"jitscope cannot run {self._node.op} '{self._node.name}', so it assumed that its "
                f"result {', or '.join(said)}."
            )
        return results

    def _dtypes(self, inferred: Sequence[AbstractValue]) -> list[DType | None]:
        """A custom op declares no types, but its readers do."""
        dtypes = dict(enumerate(x.type.dtype for x in inferred))
        for edge in self._graph.consumers(self._node.name):
            if not edge.is_control and dtypes.get(edge.port) is None:
                reader = input_ports(self._graph[edge.target], self._graph.functions)
                dtypes[edge.port] = reader[edge.slot].dtype
        fetched = (ref.port for ref in self._graph.outputs if ref.node == self._node.name)
        return [dtypes.get(port) for port in range(max((*dtypes, *fetched), default=-1) + 1)]

    def _shape(
        self, declared: Shape, first: Shape, inputs: Sequence[Any]
    ) -> tuple[tuple[int, ...], str]:
        if declared is not None and None not in declared:
            return tuple(size or 0 for size in declared), "has the shape that the graph gives it"
        if first is not None and compatible(declared, first):
            return tuple(size or 0 for size in first), "has the shape of its first operand"
        is_stateful = bool(self._node.facts and self._node.facts.is_stateful)
        key = len(self._sizes) if is_stateful else tuple(map(_identity, inputs))
        size = self._sizes.setdefault(key, _FIRST_SIZE + len(self._sizes))
        event = "call" if is_stateful else "new operand"
        shape = tuple(size if n is None else n for n in ((None,) if declared is None else declared))
        return shape, f"is {format_shape(declared)}, with a new size for each {event}"

    def _refuse(self, _: Sequence[Value]) -> list[Any]:
        raise AssumedValueError(
            f"The values that {self._node.op} '{self._node.name}' gives decide a size or a branch, "
            "and jitscope cannot run that op. Feed its results.",
            [self._node.name],
        )


def _known(x: Any) -> AbstractValue:
    if isinstance(x, Opaque):
        return AbstractValue(TensorType(None))
    return AbstractValue(
        TensorType(DType.of(x.dtype), x.shape), x if type(x) is np.ndarray else None
    )


def _identity(x: Any) -> Hashable:
    """Equal for two operands that are known to be."""
    if type(x) is not np.ndarray:
        return (x,)
    return x.shape, hash(tuple(x.flat) if x.dtype.hasobject else x.tobytes())
