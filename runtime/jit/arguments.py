"""Gets a cluster's inputs ready for compiled code, and its results ready for the executor."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...graph import DType, UnsupportedError
from ...ops.core.context import Tensor, Value
from ...ops.core.state import Variable
from ...passes.tensorflow.encapsulate import Cluster
from ...passes.xla.functionalize_variables import Functionalized, Handle, functionalize_variables
from ..executor.host import Host


class Binding(NamedTuple):
    """One call's arguments, all of them plain tensors."""

    cluster: Cluster
    """The cluster, with its variables passed by value."""
    arguments: list[Tensor]
    rewritten: Functionalized | None = None
    variables: Mapping[int, Variable] = {}
    form: tuple[Handle, ...] = ()
    """What tells the cluster's bodies apart."""

    def finish(self, results: Sequence[Any]) -> Sequence[Value]:
        """Stores the variables' new values, and gives the cluster's own outputs."""
        if self.rewritten is None:
            return results
        count, results = len(self.cluster.outputs), list(results)
        for handle, value in zip(self.rewritten.written, results[count:], strict=True):
            self.variables[handle.key].value = value
        for port, handle in self.rewritten.passed_on.items():
            results[port] = self.variables[handle.key]
        return results[:count]


class Binder:
    def __init__(self, cluster: Cluster, host: Host) -> None:
        self._cluster, self._host = cluster, host
        dtypes = enumerate(node.attr("T") for node in cluster.body.arguments)
        self._opaque = [i for i, dtype in dtypes if dtype in (DType.RESOURCE, DType.VARIANT)]
        self._forms: dict[tuple[Handle, ...], tuple[Cluster, Functionalized]] = {}

    def bind(self, inputs: Sequence[Any]) -> Binding:
        """One call's binding. Constant arguments come to the host; the others stay put."""
        binding = self._by_value(inputs) if self._opaque else Binding(self._cluster, list(inputs))
        for index in binding.cluster.constants:
            binding.arguments[index] = np.asarray(binding.arguments[index])
        return binding

    def _by_value(self, inputs: Sequence[Value]) -> Binding:
        variables = {index: self._variable(index, inputs[index]) for index in self._opaque}
        cluster, rewritten = self._form(variables)
        for index, variable in variables.items():
            if variable.value is None and _is_read(cluster, index):
                self._host.read(cluster.body.arguments[index], variable)
        cluster, rewritten = self._form(variables)
        arguments: list[Any] = list(inputs)
        for index, handle in _handles(variables).items():
            # An argument that is not read is empty, in a shape that tells the forms apart.
            unread = handle.key != index or not handle.initialized
            arguments[index] = (
                np.empty((0, handle.key), handle.dtype.numpy) if unread else variables[index].value
            )
        return Binding(
            cluster, arguments, rewritten, variables, tuple(_handles(variables).values())
        )

    def _variable(self, index: int, value: Value) -> Variable:
        if not isinstance(value, Variable):
            tensor = self._cluster.inputs[index]
            raise UnsupportedError(
                f"'{tensor}' is a {type(value).__name__}, which cannot enter {self._cluster.name}. "
                "Keep all the ops that use it on one side of the cluster's border.",
                [tensor.node],
            )
        return value

    def _form(self, variables: Mapping[int, Variable]) -> tuple[Cluster, Functionalized]:
        handles = _handles(variables)
        key = tuple(handles.values())
        if key not in self._forms:
            with self._host.preparing():
                rewritten = functionalize_variables(self._cluster.body, handles)
            self._forms[key] = self._cluster.replace(body=rewritten.graph), rewritten
        return self._forms[key]


def _handles(variables: Mapping[int, Variable]) -> dict[int, Handle]:
    first: dict[Variable, int] = {}
    return {
        index: Handle(first.setdefault(variable, index), variable.dtype, variable.value is not None)
        for index, variable in variables.items()
    }


def _is_read(cluster: Cluster, index: int) -> bool:
    return bool(cluster.body.consumers(cluster.body.arguments[index].name))
