"""A concrete function's graph, with what it captures."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...graph import (
    Builder,
    Constant,
    DType,
    Function,
    FunctionRef,
    Graph,
    Node,
    ShapeAttr,
    TensorRef,
)
from ...graph.attributes import MUST_COMPILE, TABLE_CONTENTS
from ...graph.ports import dtype_of
from ...probe.tensorflow_graphs import add_lines
from ..model import SAVED_VALUE, Model
from ..tensorflow.attributes import read_shape
from ..tensorflow.graphdef import from_graphdef
from ..tensorflow.messages import GraphDef

_GIVEN_OPS = ("Placeholder", "VarHandleOp", "HashTableV2")


def read_graphdef(message: Any) -> Graph:
    """The graph in a `GraphDef` of any class: TensorFlow's own is not the one used here."""
    return from_graphdef(GraphDef.FromString(message.SerializeToString()))


class Captures:
    """The variables that the traces of one function share. Each is read once, and has one name."""

    def __init__(self, with_values: bool = True) -> None:
        self._with_values = with_values
        self._nodes: dict[int, tuple[Any, Node]] = {}
        """By the `id` of its handle, beside the variable, which keeps that alive."""
        self._values: dict[int, tuple[Any, Constant]] = {}

    def remember(self, variable: Any) -> Constant:
        """The value that the variable had when it was first asked for."""
        if id(variable) not in self._values:
            self._values[id(variable)] = variable, Constant.of(np.asarray(variable.numpy()))
        return self._values[id(variable)][1]

    def node_of(self, variable: Any, wanted: str, graph: Graph) -> Node:
        if id(variable.handle) not in self._nodes:
            name, taken = wanted, {node.name for _, node in self._nodes.values()}
            while name in taken or (name != wanted and name in graph):
                name += "_"
            value = self.remember(variable)
            attrs: Any = {
                "dtype": value.dtype,
                "shape": ShapeAttr(value.shape),
                "shared_name": name,
            }
            attrs |= {SAVED_VALUE: value} if self._with_values else {}
            self._nodes[id(variable.handle)] = variable, Node(name, "VarHandleOp", attrs=attrs)
        return self._nodes[id(variable.handle)][1]


def _traced_graph(concrete: Any) -> Graph:
    message = concrete.graph.as_graph_def()
    add_lines(message, concrete)
    return read_graphdef(message).replace(
        outputs=tuple(TensorRef.parse(tensor.name) for tensor in concrete.outputs),
        targets=tuple(op.name for op in concrete.graph.control_outputs),
    )


def read_without_values(concrete: Any) -> Graph:
    """What it captures stays an input, and a variable tells only its type and shape."""
    from tensorflow.python.ops.handle_data_util import get_resource_handle_data

    handles = []
    for tensor in (tensor for tensor in concrete.inputs if tensor.dtype.name == "resource"):
        for held in get_resource_handle_data(tensor).shape_and_type[:1]:
            attrs: Any = {
                "dtype": DType.from_number(held.dtype),
                "shape": ShapeAttr(read_shape(held.shape)),
                "shared_name": tensor.op.name,
            }
            handles.append(Node(tensor.op.name, "VarHandleOp", attrs=attrs))
    return _traced_graph(concrete).edited(handles)


def read_concrete_function(
    concrete: Any, captures: Captures | None = None, passed: Mapping[str, Any] = {}
) -> Model:
    """Captured tensors become constants. Variables, `passed` ones too, carry their values."""
    import tensorflow as tf

    graph, captures = _traced_graph(concrete), captures or Captures()
    by_handle = {id(variable.handle): variable for variable in concrete.variables}
    variables, nodes = dict(passed), []
    for outer, inner in concrete.graph.captures:
        if id(outer) in by_handle:
            variables[inner.op.name] = by_handle[id(outer)]
        elif outer.dtype.is_numpy_compatible:
            value = Constant.of(np.asarray(outer, object if outer.dtype.name == "string" else None))
            nodes.append(Node(inner.op.name, "Const", attrs={"dtype": value.dtype, "value": value}))
        else:
            nodes += _table(inner.op.name, outer, graph)
    here = tf.zeros([]).device
    is_spread = any(variable.device != here for variable in variables.values())
    if is_spread:
        graph = graph.edited(node.replace(device=here) for node in graph if not node.device)
    handles = {}
    for name, variable in variables.items():
        node = captures.node_of(variable, name, graph)
        handles[name] = node.replace(device=variable.device) if is_spread else node
    moved = {TensorRef(name): node.output() for name, node in handles.items() if name != node.name}
    graph = graph.edited([*nodes, *handles.values()], [ref.node for ref in moved], moved)
    return Model(concrete.graph.name, "tf.function", graph)


def _table(name: str, handle: Any, graph: Graph) -> list[Node]:
    """A lookup table with its contents, if the handle is one. Its readers tell its types."""
    import tensorflow as tf

    finds = (
        node for body in graph.all_bodies() for node in body.nodes_with_op("LookupTableFindV2")
    )
    for dtypes in dict.fromkeys((node.attr("Tin"), node.attr("Tout")) for node in finds):
        keys, values = (tf.as_dtype(dtype.value) for dtype in dtypes)
        with contextlib.suppress(tf.errors.OpError):
            parts = tf.raw_ops.LookupTableExportV2(table_handle=handle, Tkeys=keys, Tvalues=values)
            contents = tuple(Constant.of(x.numpy(), t) for x, t in zip(parts, dtypes, strict=True))
            attrs: Any = {
                "key_dtype": dtypes[0],
                "value_dtype": dtypes[1],
                TABLE_CONTENTS: contents,
            }
            return [Node(name, "HashTableV2", attrs=attrs)]
    return []


def as_marked_call(graph: Graph, name: str) -> Graph:
    """The graph as TensorFlow calls it under `jit_compile=True`, so that a file keeps that flag."""
    given = graph.nodes_with_op(*_GIVEN_OPS)
    arguments = (
        Node(node.name, "_Arg", attrs={"T": dtype_of(graph, node.output()) or "", "index": index})
        for index, node in enumerate(given)
    )
    dtypes = tuple(dtype_of(graph, ref) for ref in graph.outputs)
    results = tuple(f"result_{port}" for port in range(len(dtypes)))
    body = graph.edited(arguments).replace(functions={})
    function = Function(name, body, results, dtypes, {MUST_COMPILE: True}, is_stateful=True)
    outer = Graph.of(given, producer=graph.producer).replace(functions=graph.functions)
    build = Builder(outer.with_functions([function]))
    attrs: Any = {"f": FunctionRef(name), "Tout": dtypes, MUST_COMPILE: True}
    call = build.node("StatefulPartitionedCall", [node.output() for node in given], **attrs)
    outputs = (
        build.op("Identity", call.output(n), name=x.node) for n, x in enumerate(graph.outputs)
    )
    ends = tuple(outputs)
    return build.graph.edited(build.nodes.values()).replace(outputs=ends)
