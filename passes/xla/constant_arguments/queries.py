"""What is known of one body's tensors at compile time."""

import functools

from ....analysis.shapes import Shapes, infer_shapes
from ....analysis.values import ValueInference
from ....graph import Constant, Graph, TensorRef
from ....graph.ports import dtype_of
from ...rewriting.padding import infer_values


class Queries:
    """Asks the cheapest analysis that can answer. Each runs once, and only if it is asked."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    @functools.cached_property
    def shapes(self) -> Shapes:
        return infer_shapes(self.graph)

    @functools.cached_property
    def _values(self) -> ValueInference:
        return infer_values(self.graph)

    def constant(self, ref: TensorRef) -> Constant | None:
        """The tensor's value, only if every element of it is static."""
        if constant := self.graph.constant(ref):
            return constant
        value = self.shapes[ref].value
        if value is None:
            value = self._values.of(ref).constant
        return None if value is None else Constant.of(value, dtype_of(self.graph, ref))

    def bound(self, ref: TensorRef) -> tuple[Constant, Constant] | None:
        """The upper bounds and which elements are dynamic, if every element has a bound."""
        value = self._values.of(ref)
        if value.bound is None:
            return None
        return Constant.of(value.bound, dtype_of(self.graph, ref)), Constant.of(value.dynamic)
