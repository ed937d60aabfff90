"""Makes a graph a function of the running TensorFlow."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ...graph import Builder, DType, Function, Graph, Node, TensorRef
from ...graph.functions import reachable_functions
from ...graph.ports import dtype_of
from ..tensorflow.serializing import graph_chunks

_OF_THE_TRACE = ("_gradient_op_type", "_class")
"""Attributes that name things of the graph that TensorFlow traced."""


def as_callable(
    graph: Graph, name: str, inputs: Mapping[str, DType]
) -> Callable[..., Sequence[Any]]:
    """It takes a tensor for each of the nodes in `inputs`, and returns the graph's outputs.

    It can be called while tracing too, and is then saved with its caller.
    """
    import tensorflow as tf
    from tensorflow.core.protobuf.saved_object_graph_pb2 import SavedObjectGraph
    from tensorflow.python.saved_model.function_deserialization import load_function_def_library
    from tensorflow.python.saved_model.nested_structure_coder import encode_structure

    def specs(dtypes: Iterable[Any]) -> tuple[Any, ...]:
        return tuple(tf.TensorSpec(None, tf.as_dtype(dtype.value)) for dtype in dtypes)

    used = (graph.functions[function] for function in reachable_functions(graph, graph))
    functions = [*used, _as_function(graph, name, inputs)]
    library = {f.name: f.replace(body=_detached(f.body)) for f in functions}
    message = tf.compat.v1.GraphDef.FromString(b"".join(graph_chunks(Graph({}, functions=library))))
    declared = SavedObjectGraph()
    signature = declared.concrete_functions[name]
    signature.canonicalized_input_signature.CopyFrom(encode_structure((specs(inputs.values()), {})))
    signature.output_signature.CopyFrom(encode_structure(specs(library[name].output_dtypes)))
    loaded = load_function_def_library(message.library, declared)[name]
    return lambda *tensors: loaded._call_flat(list(tensors), [])


def _detached(body: Graph) -> Graph:
    tied = (node for node in body if not node.attrs.keys().isdisjoint(_OF_THE_TRACE))
    return body.edited(node.with_attrs(without=_OF_THE_TRACE) for node in tied)


def _as_function(graph: Graph, name: str, inputs: Mapping[str, DType]) -> Function:
    """A function's arguments must have names in lower case, without a scope."""
    build, names = Builder(graph), {}
    for index, (old, dtype) in enumerate(inputs.items()):
        names[old] = build.fresh_name("in_" + re.sub(r"[^a-z0-9]", "_", old.lower()))
        build.add(Node(names[old], "_Arg", attrs={"T": dtype, "index": index}))
    moved = {TensorRef(old): TensorRef(new) for old, new in names.items()}
    body = graph.edited(build.nodes.values(), names.keys() & graph.nodes.keys(), moved, names)
    checks = (node.name for node in body.nodes_with_op("Assert"))
    return Function(
        name,
        body.replace(targets=tuple(dict.fromkeys((*body.targets, *checks))), functions={}),
        tuple(f"out_{port}" for port in range(len(body.outputs))),
        tuple(dtype_of(body, ref) for ref in body.outputs),
        is_stateful=True,
    )
