"""Compiles a specialised cluster ahead of time, and calls the result."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import jax
import numpy as np

from ...formats.hlo import DumpedModule
from ...graph import DType, Graph, JitscopeError, NDArray, Node, TensorRef
from ...graph.errors import DeviceError
from ...graph.tensors import static_shape
from ...ops import Array, OpContext, evaluate
from ...ops.core.context import Tensor, is_static
from ...passes.rewriting.padding import ON_HOST
from ..events import CompileCost
from . import control_flow, lists
from .devices import DeviceCache, choose_device, describe_device, warm_up
from .dumping import dump_compilation
from .lowering import LARGE, LoweringState, TracedBody
from .monitoring import watch_compilations

_LOWERINGS = control_flow.LOWERINGS | lists.LOWERINGS
_SOURCE_LOCATIONS = re.compile(
    r'^FileNames\n.*?^StackFrames\n.*?\n\n+|, metadata=\{(?:"[^"]*"|[^"}])*\}', re.M | re.S
)
"""The parts of HLO text that point into jitscope's own files, and not the user's."""
_NOT_ON_DEVICE = frozenset({DType.STRING, DType.VARIANT, DType.RESOURCE})
Overlook: TypeAlias = Callable[[JitscopeError], None]


class JaxFunction:
    """A cluster as a function for JAX. Calling it traces, and notes what the host must supply."""

    def __init__(self, graph: Graph, name: str, overlook: Overlook | None = None) -> None:
        """`overlook` is told of a failed check that XLA does not make, which is else an error."""
        self.__name__, self._overlook = name, overlook
        self.graph = graph
        self.weights = _large_constants(graph)
        self.indices = [node.attr("index") for node in graph.arguments]
        self.on_host = [
            node for node in (graph[ref.node] for ref in graph.outputs) if node.get(ON_HOST)
        ]
        self.tracing = LoweringState(_LOWERINGS, overlook is not None)
        self._has_checks = False
        self.known: list[NDArray] = []
        """The tensors that tracing has made known."""
        self._places: dict[TensorRef, int] = {}
        """Among the computed tensors, then the arguments, the known ones and the host's."""

    def __call__(self, *parameters: Array) -> tuple[Array, ...]:
        """Takes the arguments, then the weights. Gives the tensors that are neither known from
        tracing nor just an argument, and last the record of a failed check, if it has checks."""
        arguments, weights = parameters[: len(self.indices)], parameters[len(self.indices) :]
        refs = [ref for ref in self.graph.outputs if not self.graph[ref.node].get(ON_HOST)]
        refs += (ref for node in self.on_host for ref in node.inputs)
        self.tracing.weights = dict(zip(map(id, self.weights), weights, strict=True))
        scope = TracedBody(self.tracing, self.graph)
        scope.run(dict(zip(self.indices, arguments, strict=True)), refs)
        self.tracing.weights = {}
        values = {id(scope[ref]): scope[ref] for ref in refs}
        for argument in arguments:
            values.pop(id(argument), None)
        known = [value for value in values.values() if is_static(value)]
        computed = [value for value in values.values() if not is_static(value)]
        computed += [scope.failure()] if scope.has_checks else []
        order = (*computed, *arguments, *known)
        places = {id(value): place for place, value in enumerate(order)}
        self._places = {ref: places[id(scope[ref])] for ref in refs}
        self._places |= {node.output(): i for i, node in enumerate(self.on_host, len(order))}
        self.known, self._has_checks = list(map(_read_only, known)), scope.has_checks
        return tuple(computed)

    def outputs(self, computed: Sequence[Array], arguments: Sequence[Tensor]) -> Sequence[Tensor]:
        """The cluster's outputs, from what one call of the compiled function took and gave."""
        if self._has_checks:
            fatal, overlooked = map(self.tracing.checks.error, np.asarray(computed[-1]))
            if fatal:
                raise fatal
            if overlooked and self._overlook:
                self._overlook(overlooked)
        values: list[Tensor] = [*computed, *arguments, *self.known]
        for node in self.on_host:
            inputs = [np.asarray(values[self._places[ref]]) for ref in node.inputs]
            values.append(evaluate(OpContext(node), inputs)[0])
        return [values[self._places[ref]] for ref in self.graph.outputs]


@dataclass(frozen=True, eq=False)
class Executable:
    """One cluster, compiled for one signature."""

    cost: CompileCost
    from_disk: bool
    """Whether JAX's persistent cache spared XLA the work."""
    _function: JaxFunction = field(repr=False)
    _compiled: jax.stages.Compiled = field(repr=False)
    _on_device: DeviceCache = field(repr=False)

    @property
    def ops(self) -> frozenset[tuple[str, str]]:
        """The op and name of each node that went into it."""
        return frozenset(self._function.tracing.ops)

    @property
    def known(self) -> Sequence[NDArray]:
        """The results that are the same in every call."""
        return self._function.known

    def __call__(self, values: Sequence[Tensor]) -> Sequence[Tensor]:
        """Calls XLA with all of the cluster's arguments. The results are ready, on the device."""
        arguments = [values[index] for index in self._function.indices]
        weights = map(self._on_device, self._function.weights)
        with jax.enable_x64(True):
            computed = self._compiled(*self._on_device.among(arguments), *weights)
        for result in computed:
            result.block_until_ready()
        return self._function.outputs(computed, arguments)


class Compiler:
    """Compiles for one device, with XLA's defaults. Its executables share their weights."""

    def __init__(
        self, device: str | None = None, inspect: bool = False, constants: Set[int] = frozenset()
    ) -> None:
        """`constants` has the `id` of each host array that will come again, unchanged."""
        self._device, self._inspect = choose_device(device), inspect
        self.device_name = describe_device(self._device)
        self.on_device = DeviceCache(self._device, constants)
        with watch_compilations() as xla:
            warm_up(self._device)
        self.other_compilations = len(xla.seconds)
        """How many JAX made beside the clusters' own, such as for warming up."""

    def compile(self, graph: Graph, name: str, overlook: Overlook | None = None) -> Executable:
        """Compiles a cluster's body, as the compile-time passes left it."""
        function = JaxFunction(graph, name, overlook)
        weights = [self.on_device(array) for array in function.weights]
        started = time.perf_counter()
        with watch_compilations() as xla, self._lowered(function, weights) as lowered:
            compiled = lowered.compile()
        seconds = time.perf_counter() - started
        self.other_compilations += len(xla.seconds) - 1
        details = _inspect(compiled) if self._inspect else {}
        cost = CompileCost(seconds=seconds, xla_s=sum(xla.seconds), **details)
        return Executable(cost, xla.from_disk, function, compiled, self.on_device)

    def dump(self, graph: Graph, name: str) -> DumpedModule:
        """XLA's passes on a cluster's body, from a compilation that is no part of any run."""
        function = JaxFunction(graph, name)
        function.tracing.keeps_names = True
        with self._lowered(function, list(map(self.on_device, function.weights))) as lowered:
            return dump_compilation(lowered).find(None)

    def _parameter(self, argument: Node) -> jax.ShapeDtypeStruct:
        shape = static_shape(argument.attr("_output_shapes")[0].shape)
        sharding = jax.sharding.SingleDeviceSharding(self._device)
        return jax.ShapeDtypeStruct(shape, argument.attr("T").numpy, sharding=sharding)  # type: ignore[no-untyped-call]

    @contextlib.contextmanager
    def _lowered(
        self, function: JaxFunction, weights: Sequence[jax.Array]
    ) -> Iterator[jax.stages.Lowered]:
        """The function, lowered, for a block that compiles it."""
        parameters = map(self._parameter, function.graph.arguments)
        with (
            jax.enable_x64(True),
            jax.default_matmul_precision("highest"),
            jax.default_device(self._device),
        ):
            lowered = jax.jit(function).lower(*parameters, *weights)
            try:
                yield lowered
            except jax.errors.JaxRuntimeError as error:
                raise DeviceError(
                    f"XLA cannot compile '{function.__name__}' for {self.device_name}: "
                    f"{str(error).splitlines()[0]}. Try another device."
                ) from error


def _read_only(value: NDArray) -> NDArray:
    """A view of an array that many calls return, so that no caller can change it."""
    view = np.asarray(value).view()
    view.flags.writeable = False
    return view


def _large_constants(graph: Graph) -> list[NDArray]:
    """The constants to pass as arguments, so that XLA skips them and signatures share them."""
    bodies = (graph, *map(graph.body, graph.functions))
    values = (node.attr("value") for body in bodies for node in body.nodes_with_op("Const"))
    large = (v.array for v in values if v.size > LARGE and v.dtype not in _NOT_ON_DEVICE)
    return list({id(array): array for array in large}.values())


def _inspect(compiled: jax.stages.Compiled) -> dict[str, Any]:
    costs, memory = compiled.cost_analysis(), compiled.memory_analysis()
    return {
        "hlo": _SOURCE_LOCATIONS.sub("", compiled.as_text() or ""),
        "flops": costs.get("flops", 0.0) if costs is not None else None,
        "memory_bytes": memory
        and memory.argument_size_in_bytes + memory.output_size_in_bytes + memory.temp_size_in_bytes,
    }
