"""Compiles a specialised cluster ahead of time, and calls the result."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from ...graph import DType, Graph, JitscopeError, NDArray, Node, TensorRef, UnsupportedError
from ...graph.ports import dtype_of
from ...graph.tensors import static_shape
from ...ops import Array, OpContext, evaluate
from ...ops.context import is_static
from ...passes.padding import ON_HOST
from ..host import read_only
from ..schedule import gatherer
from . import control_flow, lists
from .counters import Compute, counter_operands, remembering
from .devices import Resident, choose_device, describe_device
from .events import watch_compilations
from .options import TINY, compile_lowered
from .scope import LARGE, Scope, Trace

_LOWERINGS = control_flow.LOWERINGS | lists.LOWERINGS
_SOURCE_LOCATIONS = re.compile(
    r'^FileNames\n.*?^StackFrames\n.*?\n\n+|, metadata=\{(?:"[^"]*"|[^"}])*\}', re.M | re.S
)
"""In HLO text these point into jitscope's own files, and say nothing of the user's graph."""
_NOT_ON_DEVICE = frozenset({DType.STRING, DType.VARIANT, DType.RESOURCE})


class Function:
    """A cluster as a function for JAX. Calling it traces, and notes what the host must supply."""

    def __init__(self, graph: Graph, name: str) -> None:
        self.__name__ = name
        self.graph = graph
        self.weights = _large_constants(graph)
        self.indices = [node.attr("index") for node in graph.arguments]
        self.gather = gatherer(self.indices)
        """Picks its arguments out of all of the cluster's."""
        self.on_host = [
            node for node in (graph[ref.node] for ref in graph.outputs) if node.get(ON_HOST)
        ]
        self.tracing = Trace(_LOWERINGS)
        self.computes = 0
        """How many tensors are left for the device to compute."""
        self.counters: dict[int, set[int]] = {}
        """The place of each counter among those, and the places of its arguments."""
        self._has_checks = False
        self.known: list[NDArray] = []
        """The tensors that tracing has made known."""
        self._places: dict[TensorRef, int] = {}
        """Among the computed tensors, then the arguments, the known ones and the host's."""
        self._results = gatherer(())

    def __call__(self, *parameters: Array) -> tuple[Array, ...]:
        """Takes the arguments, then the weights. Gives the tensors that are neither known from
        tracing nor just an argument, and last the record of a failed check, if it has checks."""
        arguments, weights = parameters[: len(self.indices)], parameters[len(self.indices) :]
        refs = [ref for ref in self.graph.outputs if not self.graph[ref.node].get(ON_HOST)]
        refs += (ref for node in self.on_host for ref in node.inputs)
        self.tracing.weights = dict(zip(map(id, self.weights), weights, strict=True))
        scope = Scope(self.tracing, self.graph)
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
        self._results = gatherer([self._places[ref] for ref in self.graph.outputs])
        self.known = list(map(read_only, known))
        self.computes, self._has_checks = len(computed), scope.has_checks
        positions = {node.name: i for i, node in enumerate(self.graph.arguments)}
        for ref in refs:
            if self._places[ref] < len(computed) and (operands := counter_operands(scope, ref)):
                self.counters[self._places[ref]] = {positions[name] for name in operands}
        return tuple(computed)

    def outputs(self, computed: Sequence[Array], arguments: Sequence[Array]) -> Sequence[Array]:
        """The cluster's outputs, from what one call of the compiled function took and gave."""
        if self._has_checks and (error := self.tracing.checks.error(np.asarray(computed[-1]))):
            raise error
        values = [*computed, *arguments, *self.known]
        for node in self.on_host:
            inputs = [np.asarray(values[self._places[ref]]) for ref in node.inputs]
            values.append(evaluate(OpContext(node), inputs)[0])
        return self._results(values)


@dataclass(frozen=True, eq=False)
class Executable:
    """One cluster, compiled for one signature."""

    compilations: int
    """As JAX's events count them."""
    seconds: float
    """Tracing, lowering and compiling."""
    _function: Function = field(repr=False)
    _compute: Compute = field(repr=False)
    flops: float | None = None
    memory_bytes: int | None = None
    hlo: str | None = None

    @property
    def ops(self) -> frozenset[tuple[str, str]]:
        """The op and name of each node that went into it."""
        return frozenset(self._function.tracing.ops)

    @property
    def known(self) -> Sequence[NDArray]:
        """The results that are the same in every call."""
        return self._function.known

    def __call__(self, values: Sequence[Array]) -> Sequence[Array]:
        """Takes all of the cluster's arguments. The results are ready, and all but counters stay
        on the device."""
        function = self._function
        arguments = function.gather(values)
        return function.outputs(self._compute(arguments) if function.computes else (), arguments)


class Compiler:
    """Compiles for one device. Its executables share their weights."""

    def __init__(
        self,
        device: str | None = None,
        inspect: bool = False,
        optimize: bool = False,
        lasting: Set[int] = frozenset(),
    ) -> None:
        """`lasting` has the `id` of each host array that will come again, unchanged."""
        self._device = choose_device(device)
        self._inspect = inspect
        self._optimize = optimize
        self.device_name = describe_device(self._device)
        self.resident = Resident(self._device, lasting)
        """Gives the device's copy of a host array that never changes, such as a weight."""
        self.other_compilations = 0
        """Those that JAX made on the way, beside the clusters' own."""

    def compile(self, graph: Graph, name: str) -> Executable:
        """`graph` is a cluster's body after the compile-time passes."""
        _require_arrays(graph, name)
        start = time.perf_counter()
        function = Function(graph, name)
        weights = [self.resident(array) for array in function.weights]
        with (
            jax.enable_x64(True),
            jax.default_matmul_precision("highest"),
            jax.default_device(self._device),
            watch_compilations() as events,
        ):
            lowered = jax.jit(function).lower(*map(self._parameter, graph.arguments), *weights)
            compiled = self._compile(lowered, function)
        seconds = time.perf_counter() - start
        own = min(len(events), 1)
        self.other_compilations += len(events) - own
        details = _inspect(compiled) if self._inspect else {}
        compute = _computing(_callable(compiled), weights, self.resident)
        if function.counters:
            compute = remembering(compute, function.counters, function.computes, self.resident)
        return Executable(own, seconds, function, compute, **details)

    def _parameter(self, argument: Node) -> jax.ShapeDtypeStruct:
        shape = static_shape(argument.attr("_output_shapes")[0].shape)
        sharding = jax.sharding.SingleDeviceSharding(self._device)
        return jax.ShapeDtypeStruct(shape, argument.attr("T").numpy, sharding=sharding)  # type: ignore[no-untyped-call]

    def _compile(self, lowered: jax.stages.Lowered, function: Function) -> jax.stages.Compiled:
        quickly = function.tracing.cells < TINY and not self._optimize
        try:
            return compile_lowered(lowered, self._device.platform, quickly)
        except jax.errors.JaxRuntimeError as error:
            raise JitscopeError(
                f"XLA cannot compile '{function.__name__}' for {self.device_name}: "
                f"{str(error).splitlines()[0]}. Try another device."
            ) from error


def _computing(call: Callable[..., Any], weights: list[jax.Array], resident: Resident) -> Compute:
    def compute(arguments: Sequence[Array]) -> Sequence[Array]:
        computed: Sequence[Array] = call(*resident.among(arguments), *weights)
        computed[0].block_until_ready()  # One execution makes all its results ready at once.
        return computed

    return compute


def _callable(compiled: jax.stages.Compiled) -> Callable[..., Any]:
    """JAX narrows 64-bit arguments unless it is told not to, and telling it slows a small call."""
    if all(leaf.dtype.itemsize < 8 for leaf in jax.tree.leaves(compiled.args_info)):
        return compiled

    def in_64_bits(*arguments: Any) -> Any:
        with jax.enable_x64(True):
            return compiled(*arguments)

    return in_64_bits


def _require_arrays(graph: Graph, name: str) -> None:
    """XLA passes only arrays of numbers in and out."""
    for ref in (*(node.output() for node in graph.arguments), *graph.outputs):
        if (dtype := dtype_of(graph, ref)) in _NOT_ON_DEVICE:
            raise UnsupportedError(
                f"'{ref}' is a {dtype} tensor, which cannot enter or leave the cluster '{name}'. "
                "Use the tensorflow pipeline, which keeps such tensors on the host.",
                [ref.node],
            )


def _large_constants(graph: Graph) -> list[NDArray]:
    """As arguments they cost XLA no time, and every signature shares one copy."""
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
