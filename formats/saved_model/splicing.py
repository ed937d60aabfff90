"""Puts a new computation behind one signature of a `MetaGraphDef`, and leaves the rest as it is.

The new graph has the model's inputs, variables and tables under their own names. Those nodes are
not copied: the model's own take their place.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ...graph import Builder, Function, Graph, JitscopeError, Node, TensorRef
from ...graph.attributes import COMPILE, MUST_COMPILE
from ...graph.facts import CALL_OPS, ENTER_OPS, PLACEHOLDER_OPS, VARIABLE_OPS
from ...graph.functions import renamed_functions
from ...graph.ports import dtype_of, output_ports
from ..model import Model
from ..tensorflow.debug_info import add_source_lines
from ..tensorflow.serializing import function_chunks, to_graphdef
from .input_names import former_names

_SCOPE = "jitscope"
_MARKS = (MUST_COMPILE, COMPILE)
_SHAPES = "_output_shapes"


def splice(meta_graph: Any, model: Model, key: str, graph: Graph) -> None:
    """Puts `graph` behind a signature, whose outputs it has in order. Changed functions are
    renamed."""
    calls = {ref.node for ref in model.signatures[key].outputs.values()}
    call = model.graph[calls.pop()]
    if meta_graph.HasField("object_graph_def") and not calls and call.op in CALL_OPS:
        _replace_function(meta_graph.graph_def, model, key, call, graph)
    else:
        _add_nodes(meta_graph, model, key, graph)


def _replace_function(message: Any, model: Model, key: str, call: Node, graph: Graph) -> None:
    """TensorFlow 2 loads a signature as a function, and serves it through one call of that."""
    wrapper = model.graph.function(call.attr("f").name)
    if wrapper.name in graph.functions:
        graph = renamed_functions(graph, {wrapper.name: f"{_SCOPE}_{wrapper.name}"})
    results = dict(zip(model.signatures[key].outputs.values(), graph.outputs, strict=True))
    outputs = [results[call.output(port)] for port in range(len(wrapper.output_names))]
    body = _body(wrapper, call, graph.replace(outputs=tuple(outputs)))
    attrs = {name: value for name, value in wrapper.attrs.items() if name not in _MARKS}
    is_stateful = wrapper.is_stateful or any(n.facts and n.facts.is_stateful for n in body)
    function = wrapper.replace(body=body, attrs=attrs, is_stateful=is_stateful)
    entry = next(f for f in message.library.function if f.signature.name == wrapper.name)
    entry.ParseFromString(b"".join(function_chunks(graph, function)))
    add_source_lines(message.debug_info, {function.name: body})
    for node in (node for node in message.node if node.name == call.name):
        for mark in node.attr.keys() & _MARKS:
            del node.attr[mark]
    _add_functions(message, model, graph)


def _body(wrapper: Function, call: Node, graph: Graph) -> Graph:
    """The graph between the wrapper's arguments and results."""
    renamed, arguments = former_names(graph), wrapper.body.arguments
    given = {
        ref: argument.output()
        for outer, argument in zip(call.inputs, arguments, strict=True)
        if (ref := renamed.get(outer, outer)).node in graph and _is_same(graph, ref, argument)
    }
    build = Builder(wrapper.body)
    moved = _copy(build, graph, given)
    results = []
    for ref, old in zip(graph.outputs, wrapper.body.outputs, strict=True):
        attrs: dict[str, Any] = {"T": dtype_of(graph, ref)}
        if shapes := wrapper.body[old.node].get(_SHAPES, ())[old.port : old.port + 1]:
            attrs[_SHAPES] = shapes
        result = Node(build.fresh_name(f"{_SCOPE}/result"), "Identity", (moved[ref],), (), attrs)
        results.append(build.add(result).output())
    # When TensorFlow inlines a function, every effect in it must lead to a control result.
    done = build.node("NoOp", name=f"{_SCOPE}/done", controls=[ref.node for ref in results])
    nodes = (*arguments, *build.nodes.values())
    return Graph.of(nodes, outputs=tuple(results), targets=(done.name,))


def _is_same(graph: Graph, ref: TensorRef, argument: Node) -> bool:
    """A captured constant may have gone into a cluster, and left its name to another node."""
    return graph[ref.node].op not in CALL_OPS and dtype_of(graph, ref) is argument.attr("T")


def _add_nodes(meta_graph: Any, model: Model, key: str, graph: Graph) -> None:
    """Splices as TensorFlow 1 needs, where all signatures name tensors of one shared graph."""
    original, signature = model.graph, model.signatures[key]
    renamed = former_names(graph)
    given = {renamed.get(ref, ref): ref for ref in signature.inputs.values()}
    for node in (node for node in original if node.name in graph and _is_shared(node)):
        given |= {node.output(port): node.output(port) for port in range(len(output_ports(node)))}
    build = Builder(original)
    moved = _copy(build, graph, given)
    pairs = zip(signature.outputs.values(), graph.outputs, strict=True)
    results = {old: moved[new] for old, new in pairs}
    message = meta_graph.graph_def
    for old in (old for old, new in results.items() if old != new and _is_free(model, key, old)):
        attrs: dict[str, Any] = {"T": dtype_of(original, old)}
        build.add(Node(old.node, "Identity", (results[old],), (), attrs))
        message.node.remove(next(node for node in message.node if node.name == old.node))
        results[old] = old
    message.node.extend(to_graphdef(Graph.of(build.nodes.values())).node)
    for holder, field in _tensor_names(meta_graph.signature_def[key].outputs.values()):
        setattr(holder, field, str(results[TensorRef.parse(getattr(holder, field))]))
    _add_functions(message, model, graph)


def _is_shared(node: Node) -> bool:
    """A loader fills variables and tables, and feeds the constants that name assets."""
    is_state = bool(node.facts and node.facts.is_stateful) or node.op in PLACEHOLDER_OPS
    return not node.sources and (is_state or node.op == "Const")


def _is_free(model: Model, key: str, ref: TensorRef) -> bool:
    """Whether an output can hand its name to its successor, since nothing else uses its node."""
    others = (signature for name, signature in model.signatures.items() if name != key)
    named = {tensor.node for s in others for tensor in (*s.inputs.values(), *s.outputs.values())}
    is_single = len(output_ports(model.graph[ref.node], model.graph.functions)) == 1
    return is_single and ref.node not in named and not model.graph.consumers(ref.node)


def _tensor_names(infos: Collection[Any]) -> Iterator[tuple[Any, str]]:
    """Each message and field of these `TensorInfo`s that names a tensor."""
    for info in infos:
        if info.name:
            yield info, "name"
        yield from ((info.coo_sparse, item.name) for item, _ in info.coo_sparse.ListFields())
        yield from _tensor_names(info.composite_tensor.components)


def _copy(
    build: Builder, graph: Graph, given: Mapping[TensorRef, TensorRef]
) -> dict[TensorRef, TensorRef]:
    """Adds what the outputs need besides the `given` tensors, and says where each output is."""
    names = {ref.node: new.node for ref, new in given.items()}
    needed, todo = set(), list(graph.ends)
    for name in todo:
        if name not in needed and name not in names:
            needed.add(name)
            todo += graph[name].sources
    nodes = [node for node in graph if node.name in needed]
    for node in nodes:
        if node.op in VARIABLE_OPS or (node.op in PLACEHOLDER_OPS and not node.inputs):
            raise JitscopeError(
                f"'{node.name}' is fed, but is no input of the signature, so a SavedModel cannot "
                "take it. Feed only the signature's inputs, or write a .pb file.",
                [node.name],
            )
        names[node.name] = build.add(Node(build.fresh_name(f"{_SCOPE}/{node.name}"), "")).name

    def moved(ref: TensorRef) -> TensorRef:
        return given.get(ref) or TensorRef(names[ref.node], ref.port)

    for node in nodes:
        frame = {"frame_name": f"{_SCOPE}/{node.get('frame_name')}"} if node.op in ENTER_OPS else {}
        build.add(
            node.with_attrs(frame, without=["_class"]).replace(
                name=names[node.name],
                inputs=tuple(map(moved, node.inputs)),
                controls=tuple(dict.fromkeys(names[source] for source in node.controls)),
            )
        )
    return {ref: moved(ref) for ref in graph.outputs}


def _add_functions(message: Any, model: Model, graph: Graph) -> None:
    for name, function in graph.functions.items():
        if name not in model.graph.functions:
            content = b"".join(function_chunks(graph, function))
            message.library.function.add().ParseFromString(content)
            add_source_lines(message.debug_info, {name: function.body})
