"""Compiles a specialised cluster ahead of time, and calls the result."""

from __future__ import annotations

import contextlib
import math
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, TypeAlias, cast

import jax
import numpy as np

from ...formats.hlo import DumpedModule
from ...graph import DType, Graph, JitscopeError, NDArray, Node, TensorRef
from ...graph.functions import reachable_functions
from ...graph.ports import output_ports
from ...graph.tensors import static_shape
from ...ops import Array, OpContext, Trait, evaluate, ops_with
from ...ops.core.context import Tensor, is_static
from ...passes.rewriting.padding import ON_HOST
from ..events import CompileCost
from . import control_flow, lists
from .devices import (
    DeviceCache,
    choose_device,
    describe_device,
    failing_on,
    fallback_warnings,
    warm_up,
)
from .dumping import dump_compilation
from .lowering import LARGE, LoweringState, TracedBody
from .monitoring import watch_compilations

_LOWERINGS = control_flow.LOWERINGS | lists.LOWERINGS
_SOURCE_LOCATIONS = re.compile(
    r'^FileNames\n.*?^StackFrames\n.*?\n\n+|, metadata=\{(?:"[^"]*"|[^"}])*\}', re.M | re.S
)
"""The parts of HLO text that point into jitscope's own files, and not the user's."""
_NOT_ON_DEVICE = frozenset({DType.STRING, DType.VARIANT, DType.RESOURCE})
_WIDE = frozenset({DType.INT64, DType.UINT64, DType.DOUBLE, DType.COMPLEX128})
Overlook: TypeAlias = Callable[[JitscopeError], None]


class JaxFunction:
    """A cluster as a function for JAX. Calling it traces, and notes what the host must supply."""

    def __init__(self, graph: Graph, name: str, overlook: Overlook | None = None) -> None:
        """`overlook` is told of a failed check that XLA does not make, which is else an error."""
        self.__name__, self._overlook = name, overlook
        self.graph = graph
        self.weights = _large_constants(graph)
        self.indices = [node.attr("index") for node in graph.arguments]
        bodies = (graph, *map(graph.body, reachable_functions(graph, graph)))
        nodes = [node for body in bodies for node in body]
        shapes = (_declared_type(argument)[0] for argument in graph.arguments)
        is_huge = any(math.prod(shape) > np.iinfo(np.int32).max for shape in shapes)
        self.is_wide = is_huge or any(map(needs_64_bits, nodes))
        """Whether it needs a 64-bit type. If not, JAX is kept from bringing one in: a TPU only
        emulates some of them, and a GPU is slow with them."""
        self.random = sorted({node.name for node in nodes if node.op in ops_with(Trait.RANDOM)})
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
        """Takes the arguments, the weights, and how often each random node has run. Gives the
        tensors that are neither known from tracing nor just an argument, then the record of a
        failed check, if it has checks, and last those counts again."""
        given = iter(parameters)
        arguments = [next(given) for _ in self.indices]
        self.tracing.weights = {id(weight): next(given) for weight in self.weights}
        refs = [ref for ref in self.graph.outputs if not self.graph[ref.node].get(ON_HOST)]
        refs += (ref for node in self.on_host for ref in node.inputs)
        scope = TracedBody(self.tracing, self.graph, dict(zip(self.random, given, strict=True)))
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
        return (*computed, *(scope.runs[name] for name in self.random))

    def lower(self, platform: str | None = None) -> jax.stages.Lowered:
        """For the default device; or for `cuda` or `tpu`, which need not be present."""
        types = [_declared_type(argument) for argument in self.graph.arguments]
        types += [(weight.shape, weight.dtype) for weight in self.weights]
        types += [((), np.dtype(np.uint32))] * len(self.random)
        with jax.enable_x64(self.is_wide), jax.default_matmul_precision("highest"):
            parameters = (jax.ShapeDtypeStruct(*each) for each in types)  # type: ignore[no-untyped-call]
            traced: jax.stages.Traced = jax.jit(self).trace(*parameters)
            platforms = (platform,) if platform else None
            return cast(jax.stages.Lowered, traced.lower(lowering_platforms=platforms))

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
    _runs: Counter[str] = field(repr=False)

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
        function, on_device = self._function, self._on_device
        arguments = [values[index] for index in function.indices]
        weights = map(on_device, function.weights)
        runs = (np.uint32(self._runs[name]) for name in function.random)
        with jax.enable_x64(True), failing_on(on_device.device, f"run '{function.__name__}'"):
            computed = list(self._compiled(*on_device.among(arguments), *weights, *runs))
            for result in computed:
                result.block_until_ready()
        for name in reversed(function.random):
            self._runs[name] = int(np.asarray(computed.pop()))
        return function.outputs(computed, arguments)


class Compiler:
    """Compiles for one device, with XLA's defaults. Its executables share their weights."""

    def __init__(
        self, device: str | None = None, inspect: bool = False, constants: Set[int] = frozenset()
    ) -> None:
        """`constants` has the `id` of each host array that will come again, unchanged."""
        self._device, self._inspect = choose_device(device), inspect
        self.device_name = describe_device(self._device)
        self.warnings = fallback_warnings(device, self._device)
        self.on_device = DeviceCache(self._device, constants)
        self._runs: Counter[str] = Counter()
        """Of each random node, so that a new signature does not repeat the draws of the last."""
        with watch_compilations() as xla:
            warm_up(self._device)
        self.other_compilations = len(xla.seconds)
        """How many JAX made beside the clusters' own, such as for warming up."""

    def compile(self, graph: Graph, name: str, overlook: Overlook | None = None) -> Executable:
        """Compiles a cluster's body, as the compile-time passes left it."""
        function = JaxFunction(graph, name, overlook)
        for weight in function.weights:
            self.on_device(weight)  # Now, so that the copy is no part of any time.
        started = time.perf_counter()
        with watch_compilations() as xla, self._compiling(name):
            compiled = function.lower().compile()
        seconds = time.perf_counter() - started
        self.other_compilations += len(xla.seconds) - 1
        details = _inspect(compiled) if self._inspect else {}
        cost = CompileCost(seconds=seconds, xla_s=sum(xla.seconds), **details)
        return Executable(cost, xla.from_disk, function, compiled, self.on_device, self._runs)

    def dump(self, graph: Graph, name: str) -> DumpedModule:
        """XLA's passes on a cluster's body, from a compilation that is no part of any run."""
        function = JaxFunction(graph, name)
        function.tracing.keeps_names = True
        with self._compiling(name):
            return dump_compilation(function.lower()).find(None)

    @contextlib.contextmanager
    def _compiling(self, name: str) -> Iterator[None]:
        with jax.default_device(self._device), failing_on(self._device, f"compile '{name}'"):
            yield


def _declared_type(argument: Node) -> tuple[tuple[int, ...], np.dtype[Any]]:
    shape = static_shape(argument.attr("_output_shapes")[0].shape)
    assert shape is not None
    return shape, argument.attr("T").numpy


def needs_64_bits(node: Node) -> bool:
    is_typed_so = any(port.dtype in _WIDE for port in output_ports(node))
    return is_typed_so or node.op in ops_with(Trait.NEEDS_64_BITS)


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
