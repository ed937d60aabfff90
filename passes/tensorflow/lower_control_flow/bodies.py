"""Puts a function's body in the place of its call, where tensors may be dead or in a frame."""

from ....graph import Graph, Node
from ....graph.functions import is_call
from ....graph.inlining import copy_body
from .workspace import Workspace


def inline_call(space: Workspace, call: Node, function: str) -> None:
    """Inlines as TensorFlow does. The body's constants wait for the call's control inputs."""

    def named(role: str) -> str:
        return space.new_name(f"Func/{call.name}/{role}")

    body = space.graph.body(function)
    dtypes = [dtype for dtype in space.graph.function(function).output_dtypes if dtype]
    guards = []
    if call.controls:
        guards.append(space.add(named("input_control_node"), "NoOp", (), call.controls).name)

    names = {name: f"{call.name}/{name}" for name in body.nodes}
    names |= {name: space.new_name(new) for name, new in names.items() if new in space.nodes}
    arguments = [
        space.add(named("input"), "Identity", [ref], guards, T=argument.attr("T")).output()
        for argument, ref in zip(body.arguments, call.inputs, strict=True)
    ]
    ordered = {node.name: names[node.name] for node in body.order}
    copy = copy_body(call, body, ordered, arguments, lambda n: guards * _needs_guard(body, n))
    for node in copy.nodes:
        space.put(node)
    results = [
        space.add(named("output"), "Identity", [ref], T=dtype).output()
        for ref, dtype in zip(copy.outputs, dtypes, strict=True)
    ]
    done = space.add(named("output_control_node"), "NoOp", (), copy.targets or guards)
    space.replace(call, results, dtypes, done.name)


def _needs_guard(body: Graph, node: Node) -> bool:
    """A nested call is guarded too, for the sake of the constants in its own body."""
    return not node.controls and (is_call(body, node) or not node.inputs)
