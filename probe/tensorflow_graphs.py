"""Saves a compiled function's graph, with its source lines and without its weights."""

from __future__ import annotations

import collections
import math
import os
import sys
from typing import Any

from .arguments import SMALL
from .journal import journal
from .places import is_users
from .tensorflow_traces import Traced

_MOST_GRAPHS = 3
"""Of the functions with one name and line. A third trace is Keras's most general one."""

_saved: collections.Counter[tuple[str, str]] = collections.Counter()


def save_graph(traced: Traced) -> None:
    concrete = traced.concrete() if traced.concrete else None
    code = str((traced.function["name"], traced.function.get("defined")))
    folders = [f for f in journal.lacking(traced.id) if _saved[f, code] < _MOST_GRAPHS]
    if concrete is None or not folders:
        return
    _saved.update((folder, code) for folder in folders)
    graph = concrete.graph.as_graph_def()
    _fill_in_captures(graph, concrete, traced)
    for nodes in (graph.node, *(function.node_def for function in graph.library.function)):
        for node in (node for node in nodes if node.op in ("Const", "HostConst")):
            _blank(node.attr["value"].tensor)
    add_lines(graph, concrete)
    for folder in folders:
        with open(os.path.join(folder, f"{traced.id}.pb"), "wb") as file:
            file.write(graph.SerializeToString())
    journal.write(
        "graph",
        trace=traced.id,
        inputs={name: concrete.inputs[number].op.name for number, name in traced.inputs.items()},
        outputs=[tensor.name for tensor in concrete.outputs],
    )


def _fill_in_captures(graph: Any, concrete: Any, traced: Traced) -> None:
    """Makes each placeholder that is no argument into a variable or a constant."""
    import tensorflow as tf

    handles = sys.modules["tensorflow.python.ops.handle_data_util"]
    nodes = {node.name: node for node in graph.node}
    outer = {id(inner): outer for outer, inner in concrete.graph.captures}
    for number, tensor in enumerate(concrete.inputs):
        node = nodes[tensor.op.name]
        handle = handles.get_resource_handle_data(tensor) if tensor.dtype == tf.resource else None
        if handle and len(handle.shape_and_type) == 1:
            node.op = "VarHandleOp"
            node.ClearField("attr")
            node.attr["dtype"].type = handle.shape_and_type[0].dtype
            node.attr["shape"].shape.CopyFrom(handle.shape_and_type[0].shape)
            node.attr["shared_name"].s = node.name.encode()
        elif number not in traced.inputs and tensor.dtype.is_numpy_compatible:
            captured = outer.get(id(tensor))
            if not hasattr(captured, "numpy") or tf.is_symbolic_tensor(captured):
                continue
            node.op = "Const"
            node.ClearField("attr")
            value = node.attr["value"].tensor
            node.attr["dtype"].type = value.dtype = tensor.dtype.as_datatype_enum
            value.tensor_shape.CopyFrom(tensor.shape.as_proto())
            if math.prod(tensor.shape) <= SMALL:
                value.CopyFrom(tf.make_tensor_proto(captured))


def _blank(tensor: Any) -> None:
    """Keeps a scalar and a few integers, which set shapes. A tensor with no values is zeros."""
    import tensorflow as tf

    size, dtype = math.prod(dim.size for dim in tensor.tensor_shape.dim), tf.as_dtype(tensor.dtype)
    if size > (SMALL if dtype.is_integer or dtype.is_bool else 1):
        for field, _ in tensor.ListFields():
            if field.name not in ("dtype", "tensor_shape"):
                tensor.ClearField(field.name)


def add_lines(graph: Any, concrete: Any) -> None:
    """Adds one frame for each node to a GraphDef: the innermost that is the user's."""
    context = sys.modules["tensorflow.python.eager.context"].context()
    names = {concrete.name.decode(): ""}
    names |= {
        function.signature.name: function.signature.name for function in graph.library.function
    }
    files: dict[str, int] = {}
    for name in filter(context.has_function, names):
        info = context.get_graph_debug_info(name)
        for key, number in info.name_to_trace_id.items():
            frames = [info.frames_by_id[frame] for frame in info.traces_by_id[number].frame_id]
            own = [frame for frame in frames if is_users(info.files[frame.file_index])]
            if own:
                file = info.files[own[-1].file_index]
                journal.quote(file, own[-1].line)
                trace = graph.debug_info.traces[f"{key.partition('@')[0]}@{names[name]}"]
                index = files.setdefault(file, len(files))
                trace.file_line_cols.add(file_index=index, line=own[-1].line, func=own[-1].func)
    graph.debug_info.files.extend(files)
