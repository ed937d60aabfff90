"""The host of a prediction: it works out shapes, and computes a value only when it is asked for."""

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ...graph import DType, Graph, JitscopeError, NDArray, Node, TensorType
from ...graph.ports import input_ports, output_ports
from ...graph.tensors import static_shape
from ...ops import AbstractValue, OpContext, Trait, evaluate, has_trait, infer
from ...ops.core.context import Opaque, Value
from ...ops.core.registry import OPERAND_ERRORS
from ...ops.core.state import Kernel, StateContext
from .host import Host, outline

_SMALL = 64
"""The most elements for which computing a tensor is as quick as putting it off."""
_LIST_ELEMENTS = frozenset({"item", "tensor"})
"""The operands whose values a TensorList op only stores."""

_Types: TypeAlias = list[tuple[Any, tuple[int, ...]]]
"""Each output's NumPy type and shape."""


@dataclass(eq=False, slots=True)
class _Work:
    """One node's firing, put off."""

    compute: Kernel
    inputs: Sequence[Value]
    outputs: list[Value] | None = None


@dataclass(frozen=True, eq=False, slots=True)
class LazyTensor:
    """A tensor of known type and shape."""

    work: _Work
    port: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    def __array__(self, dtype: object = None, copy: object = None) -> NDArray:
        return np.asarray(force(self))


@dataclass(frozen=True, eq=False, slots=True)
class _LazyList(Opaque):
    work: _Work
    port: int
    outline: Value
    """The same list with zeros for elements."""


_PENDING = (LazyTensor, _LazyList)


def force(value: Value) -> Value:
    """Computes a value and all that it needs. A loop leaves long chains, hence the stack."""
    if not isinstance(value, _PENDING):
        return value
    stack = [value.work]
    while stack:
        work = stack.pop()
        if work.outputs is not None:
            continue
        missing = [x.work for x in work.inputs if isinstance(x, _PENDING) and not x.work.outputs]
        if missing:
            stack += [work, *missing]
        else:
            work.outputs = work.compute([_settled(x) for x in work.inputs])
            work.inputs = ()
    return _settled(value)


def _settled(value: Value) -> Value:
    """The value itself if it has been computed by now."""
    if isinstance(value, _PENDING) and value.work.outputs:
        return value.work.outputs[value.port]
    return value


def put_off(compute: Kernel, inputs: Sequence[Value], results: _Types) -> list[Value]:
    work = _Work(compute, inputs)
    return [LazyTensor(work, port, dtype, shape) for port, (dtype, shape) in enumerate(results)]


class _LazyState(StateContext):
    def derive(
        self, compute: Callable[..., NDArray], operands: Sequence[Value], result: TensorType
    ) -> Any:
        shape = static_shape(result.shape)
        assert result.dtype is not None and shape is not None
        return put_off(
            lambda values: [np.asarray(compute(*values))], operands, [(result.dtype.numpy, shape)]
        )[0]


class LazyHost(Host):
    """The host of a prediction, whose kernels give a `LazyTensor` where they can."""

    state_context = _LazyState

    def kernel(self, node: Node, graph: Graph, is_unchecked: bool = False) -> Kernel:
        compute = super().kernel(node, graph, is_unchecked)
        if node.facts is None or has_trait(node.op, Trait.STATE | Trait.MEASURES):
            return compute
        if has_trait(node.op, Trait.LIST):
            return functools.partial(_list_op, OpContext(node))
        return _LazyKernel(node, compute) if node.inputs else compute

    def fetch(self, value: Value) -> Value:
        return force(value)


class _LazyKernel:
    """One node's kernel. It remembers its results' types, since loops and steps repeat them."""

    def __init__(self, node: Node, compute: Kernel) -> None:
        assert node.facts
        self._node, self._facts, self._compute = node, node.facts, compute
        self._sizing = [port.arg in node.facts.const_inputs for port in input_ports(node)]
        self._is_cheap = not has_trait(node.op, Trait.NEEDS_JAX)
        self._results: dict[Hashable, _Types | None] = {}

    def __call__(self, inputs: Sequence[Value]) -> list[Value]:
        inputs = [_settled(value) for value in inputs]
        is_small = self._is_cheap and all(
            type(x) is np.ndarray and x.size <= _SMALL for x in inputs
        )
        if is_small and not self._facts.const_inputs:
            return self._compute(inputs)
        if not all(isinstance(value, (np.ndarray, LazyTensor)) for value in inputs):
            return self._compute(inputs)
        results = self._types(inputs)
        if results is None:
            pairs = zip(inputs, self._sizing, strict=True)
            inputs = [force(x) if is_sizing else x for x, is_sizing in pairs]
            results = self._types(inputs)
        # A random op must draw in the same order as in a run, so it is never put off.
        if results is None or (results and self._facts.is_stateful and self._is_cheap):
            return self._compute(inputs)
        if is_small and all(math.prod(shape) <= _SMALL for _, shape in results):
            return self._compute(inputs)
        return put_off(self._compute, inputs, results)

    def _types(self, inputs: Sequence[Any]) -> _Types | None:
        """The results' types. Only the operands that can set a size show their values to the
        rule."""
        values = [
            x if is_sizing and isinstance(x, np.ndarray) and not x.dtype.hasobject else None
            for x, is_sizing in zip(inputs, self._sizing, strict=True)
        ]
        key = tuple([x.shape for x in inputs] + [x if x is None else x.tobytes() for x in values])
        if key not in self._results:
            types = (TensorType(_dtype(x.dtype), x.shape) for x in inputs)
            self._results[key] = _infer(self._node, list(map(AbstractValue, types, values)))
        return self._results[key]


def _infer(node: Node, operands: Sequence[AbstractValue]) -> _Types | None:
    """The results' types; None if the shape rule cannot tell them."""
    try:
        known = infer(node, operands)
    except (JitscopeError, *OPERAND_ERRORS):
        return None  # Computing the node gives the error that a run would.
    results = []
    for port, item in zip(output_ports(node), known, strict=True):
        shape = static_shape(item.shape)
        if shape is None or port.dtype in (None, DType.VARIANT, DType.RESOURCE):
            return None
        results.append((port.dtype.numpy, shape))
    return results


_dtype = functools.cache(DType.of)


def _list_op(op: OpContext, inputs: Sequence[Value]) -> list[Value]:
    """Runs the op on zeros, with the real indices and sizes, to learn what it gives."""
    pairs = zip(inputs, input_ports(op.node), strict=True)
    outlines = evaluate(op, [_list_operand(value, port.arg) for value, port in pairs])
    if op.node.op in ("TensorListLength", "TensorListElementShape"):
        return outlines
    work = _Work(functools.partial(evaluate, op), inputs)
    return [
        LazyTensor(work, port, item.dtype, item.shape)
        if isinstance(item, np.ndarray)
        else _LazyList(work, port, item)
        for port, item in enumerate(outlines)
    ]


def _list_operand(value: Value, arg: str) -> Value:
    if isinstance(value, _LazyList):
        return value.outline
    is_tensor = isinstance(value, np.ndarray | LazyTensor)
    return outline(value) if is_tensor and arg in _LIST_ELEMENTS else force(value)
