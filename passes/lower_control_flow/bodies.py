"""Puts a function's body in the place of its call, where tensors may be dead or in a frame."""

from collections.abc import Mapping

from ...graph import Graph, Node, TensorRef
from ...graph.facts import ENTER_OPS
from ..analysis.calls import is_call
from ..analysis.frames import frame_name
from .workspace import Workspace


def inline_call(space: Workspace, call: Node, function: str) -> None:
    """The body's constants wait for the call's control inputs, which gives them its liveness."""

    def named(role: str) -> str:
        return space.new_name(f"Func/{call.name}/{role}")

    body = space.graph.body(function)
    dtypes = [dtype for dtype in space.graph.function(function).output_dtypes if dtype]
    guards = []
    if call.controls:
        guards.append(space.add(named("input_control_node"), "NoOp", (), call.controls).name)

    names = {name: f"{call.name}/{name}" for name in body.nodes}
    names |= {name: space.new_name(new) for name, new in names.items() if new in space.nodes}
    for argument, ref in zip(body.arguments, call.inputs, strict=True):
        names[argument.name] = named("input")
        space.add(names[argument.name], "Identity", [ref], guards, T=argument.attr("T"))
    for node in body.order:
        if node.op != "_Arg":
            copy = _renamed(node, names, call.name)
            space.put(copy.replace(controls=tuple(guards)) if _needs_guard(body, node) else copy)

    results = [
        space.add(named("output"), "Identity", [_moved(ref, names)], T=dtype).output()
        for ref, dtype in zip(body.outputs, dtypes, strict=True)
    ]
    effects = [names[target] for target in body.targets]
    done = space.add(named("output_control_node"), "NoOp", (), effects or guards)
    space.replace(call, results, dtypes, done.name)


def _needs_guard(body: Graph, node: Node) -> bool:
    """A nested call is guarded too, for the sake of the constants in its own body."""
    return not node.controls and (is_call(body, node) or not node.inputs)


def _moved(ref: TensorRef, names: Mapping[str, str]) -> TensorRef:
    return TensorRef(names[ref.node], ref.port)


def _renamed(node: Node, names: Mapping[str, str], scope: str) -> Node:
    """Colocation constraints go, since they name the body's nodes and there is one device."""
    frame = {"frame_name": f"{scope}/{frame_name(node)}"} if node.op in ENTER_OPS else {}
    return node.with_attrs(frame, without=["_class"]).replace(
        name=names[node.name],
        inputs=tuple(_moved(ref, names) for ref in node.inputs),
        controls=tuple(names[name] for name in node.controls),
    )
