"""Reads a live `tf.function` or concrete function. Only then is TensorFlow itself imported."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from tensorboard.compat.proto.graph_pb2 import GraphDef

from ...graph import Constant, Graph, JitscopeError, NDArray, Node, ShapeAttr, TensorRef
from ...probe.tensorflow_graphs import add_lines
from ..model import SAVED_VALUE, Model
from .graphdef import from_graphdef


@dataclass(frozen=True)
class RecordedCall:
    """One call's arguments by name, with each tensor taken out and replaced by `...`."""

    skeleton: Mapping[str, Any]
    tensors: Sequence[NDArray]


def is_function(source: object) -> bool:
    return hasattr(source, "get_concrete_function")


def is_concrete_function(source: object) -> bool:
    return hasattr(source, "structured_input_signature") and hasattr(source, "graph")


def is_jit_compiled(source: Any) -> bool:
    if is_concrete_function(source):
        return bool(source.function_def.attr["_XlaMustCompile"].b)
    return is_function(source) and bool(getattr(source, "_jit_compile", False))


def read_call(function: Any, *args: Any, **kwargs: Any) -> RecordedCall:
    import tensorflow as tf

    try:
        bound = inspect.signature(function.python_function).bind(*args, **kwargs)
    except TypeError as error:
        raise JitscopeError(f"A call does not fit the function: {error}.") from None
    declared = tuple(function.input_signature or ())
    tensors = []

    def take(leaf: Any, spec: Any = None) -> Any:
        if spec is not None:
            leaf = tf.convert_to_tensor(leaf, spec.dtype)
        if not (isinstance(leaf, np.ndarray | np.generic) or tf.is_tensor(leaf)):
            return leaf
        tensors.append(np.array(leaf))
        return ...

    skeleton = {}
    for index, (name, value) in enumerate(bound.arguments.items()):
        if index < len(declared) and isinstance(declared[index], tf.TensorSpec):
            skeleton[name] = take(value, declared[index])
        else:
            skeleton[name] = tf.nest.map_structure(take, value)
    return RecordedCall(skeleton, tensors)


def trace(function: Any, calls: Sequence[RecordedCall]) -> Any:
    """One concrete function that takes all the calls: a size that differs is left unknown."""
    import tensorflow as tf

    if function.input_signature is not None:
        return function.get_concrete_function()
    if not calls:
        raise JitscopeError(
            "This tf.function has no input_signature, so its graph depends on its arguments. "
            "Give a workload, or pass function.get_concrete_function(...)."
        )
    if any(call.skeleton != calls[0].skeleton for call in calls):
        raise JitscopeError(
            "The calls differ in a Python argument, so TensorFlow traces a new graph for each. "
            "That is retracing, which comes before XLA. Pass that argument as a tensor."
        )
    specs = (_spec(tf, arrays) for arrays in zip(*(call.tensors for call in calls), strict=True))
    bound = inspect.signature(function.python_function).bind_partial()
    for name, value in calls[0].skeleton.items():
        bound.arguments[name] = tf.nest.map_structure(
            lambda x: next(specs) if x is ... else x, value
        )
    return function.get_concrete_function(*bound.args, **bound.kwargs)


def _spec(tf: Any, arrays: Sequence[NDArray]) -> Any:
    if len({(array.dtype, array.ndim) for array in arrays}) > 1:
        raise JitscopeError(
            "An argument changes its type or rank between calls, so TensorFlow traces a new graph "
            "for each. Make them agree, or give the function an input_signature."
        )
    sizes = zip(*(array.shape for array in arrays), strict=True)
    shape = [seen[0] if len(set(seen)) == 1 else None for seen in sizes]
    return tf.TensorSpec(shape, tf.as_dtype(arrays[0].dtype))


def input_names(concrete: Any) -> list[str]:
    """The placeholders of the function's own arguments, in the order of `Call.tensors`."""
    count = len(concrete.inputs) - len(concrete.captured_inputs)
    return [tensor.op.name for tensor in concrete.inputs[:count]]


def read_graphdef(message: Any) -> Graph:
    """The graph in a `GraphDef` of any class: TensorFlow's own is not the one used here."""
    return from_graphdef(GraphDef.FromString(message.SerializeToString()))


def read_concrete_function(concrete: Any, with_values: bool = True) -> Model:
    """Captured tensors become constants, and captured variables carry their present values."""
    message = concrete.graph.as_graph_def()
    add_lines(message, concrete)
    graph = read_graphdef(message)
    variables = {id(variable.handle): variable for variable in concrete.variables}
    captured = []
    for outer, inner in concrete.graph.captures:
        name = inner.op.name
        if id(outer) in variables:
            value = Constant.of(np.asarray(variables[id(outer)].numpy()))
            attrs: Any = {
                "dtype": value.dtype,
                "shape": ShapeAttr(value.shape),
                "shared_name": name,
            }
            saved = {SAVED_VALUE: value} if with_values else {}
            captured.append(Node(name, "VarHandleOp", attrs=attrs | saved))
        elif outer.dtype.is_numpy_compatible:
            value = Constant.of(np.asarray(outer))
            captured.append(Node(name, "Const", attrs={"dtype": value.dtype, "value": value}))
    outputs = tuple(TensorRef.parse(tensor.name) for tensor in concrete.outputs)
    return Model(
        concrete.graph.name, "tf.function", graph.edited(captured).replace(outputs=outputs)
    )
