"""What a file computes, without what TensorFlow wraps around that to save or to call it."""

import functools
from collections import Counter

from ...graph import DType, FunctionRef, Graph, Node, ShapeAttr, limits
from ...graph.facts import CALL_OPS, ENTER_OPS, SWITCH_OPS
from ...graph.inlining import copy_body
from ...graph.paths import ancestors
from ..model import Signature
from .input_names import with_input_names

_KEEPS_A_CALL = ("_XlaMustCompile", "_noinline", "api_implements")
_MAX_INLINED_NODES = 200_000
"""The size at which inlining stops: a small library can stand for a huge graph."""


def of_signature(graph: Graph, signature: Signature) -> Graph:
    """The nodes that the signature needs, with its calls inlined as TensorFlow 2 runs them."""
    ends = (*signature.inputs.values(), *signature.outputs.values())
    needed = ancestors(graph, (ref.node for ref in ends))
    graph = graph.replace(
        nodes={name: node for name, node in graph.nodes.items() if name in needed},
        outputs=tuple(signature.outputs.values()),
    )
    graph = with_input_names(graph, signature.inputs)
    # Beside v1 control flow, an inlined body would need guards against dead tensors.
    return graph if graph.nodes_with_op(*SWITCH_OPS) else _inlined(graph)


def of_function_body(graph: Graph) -> Graph:
    """A traced function has `_Arg` and `_Retval` nodes where a graph has feeds and fetches."""
    results = [node for node in graph.nodes_with_op("_Retval") if node.inputs]
    if not results:
        return graph
    graph = graph.edited(map(_as_input, graph.nodes_with_op("_Arg")))
    return graph.replace(outputs=graph.outputs or tuple(node.inputs[0] for node in results))


def _as_input(argument: Node) -> Node:
    def first(name: str) -> object:
        values = argument.attrs.get(name)
        return values[0] if isinstance(values, tuple) and values else None

    if argument.get("T") is DType.RESOURCE:
        op, dtype, shape = "VarHandleOp", first("_handle_dtypes"), first("_handle_shapes")
    else:
        op, dtype, shape = "Placeholder", argument.get("T"), first("_output_shapes")
    if not isinstance(dtype, DType):
        return argument
    known = shape if isinstance(shape, ShapeAttr) else ShapeAttr(None)
    return Node(argument.name, op, attrs={"dtype": dtype, "shape": known}, device=argument.device)


def _inlined(graph: Graph) -> Graph:
    """The graph with its calls inlined. Each stays as an `IdentityN`, so it can still be fetched.

    Unlike the passes' inlining, this refuses nothing: a call that is amiss stays, and is drawn.
    """
    nodes, repeats = dict(graph.nodes), Counter[str]()

    def reserve(wanted: str, node: Node) -> str:
        name = wanted
        while name in nodes:
            repeats[wanted] += 1
            name = f"{wanted}_{repeats[wanted]}"
        nodes[name] = node
        return name

    todo: list[tuple[Node, tuple[str, ...]]] = [(node, ()) for node in graph]
    for call, inside in todo:
        function = _callee(graph, call)
        if function is None or function in inside or len(inside) > limits.MAX_NESTING:
            continue
        body = graph.body(function)
        has_frames = bool(body.nodes_with_op(*SWITCH_OPS, *ENTER_OPS))
        # Only the one call of a signature has nothing around it that could be dead or in a frame.
        if has_frames and (inside or call.controls or len(graph.nodes_with_op(*CALL_OPS)) > 1):
            continue
        if len(nodes) + len(body) > _MAX_INLINED_NODES:
            break
        scope = "".join(call.name.rpartition("/")[:2])
        names = {n.name: reserve(scope + n.name, n) for n in body if n.op != "_Arg"}
        copy = copy_body(call, body, names, call.inputs, functools.partial(_guards, call, body))
        nodes.update((n.name, n) for n in (*copy.nodes, copy.stand_in(call, call.attr("Tout"))))
        calls = () if has_frames else (node for node in copy.nodes if node.op in CALL_OPS)
        todo += [(node, (*inside, function)) for node in calls]
    return graph.replace(nodes=nodes)


def _callee(graph: Graph, node: Node) -> str | None:
    """The function to put in the node's place, if there is one."""
    ref = node.attrs.get("f") if node.op in CALL_OPS else None
    if not isinstance(ref, FunctionRef) or ref.attrs or ref.name not in graph.functions:
        return None
    function = graph.functions[ref.name]
    if any(attrs.get(name) for attrs in (node.attrs, function.attrs) for name in _KEEPS_A_CALL):
        return None
    declared = node.get("Tin"), node.get("Tout"), len(node.inputs)
    fits = declared == (function.input_dtypes, function.output_dtypes, len(function.input_dtypes))
    return ref.name if fits and function.may_be_inlined else None


def _guards(call: Node, body: Graph, node: Node) -> tuple[str, ...]:
    """A nested call waits too, since parts of its own body may read none of its inputs."""
    is_first = all(source in body and body[source].op == "_Arg" for source in node.sources)
    return call.controls if is_first or node.op in CALL_OPS else ()
