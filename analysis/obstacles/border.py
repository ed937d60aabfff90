"""The obstacles that hold whatever the signature: missing kernels, and what may not cross."""

import re
from collections.abc import Iterator, Mapping, Sequence

from ...graph import DType, Graph, Node, TensorRef
from ...graph.facts import V1_CONTROL_FLOW_OPS
from ...graph.functions import reachable_functions
from ...graph.paths import ancestors
from ...graph.ports import dtype_of
from ..compilability import kernel_fault, xla_refusal
from .records import Obstacle

_DEVICE = re.compile(r"(?:device:)?\b(CPU|GPU|TPU):(\d+)", re.IGNORECASE)
_CROSSINGS = {
    DType.STRING: (
        "a string",
        "Keep it outside the compiled function, and pass numbers, such as ids, in its place.",
    ),
    DType.VARIANT: (
        "a TensorList",
        "If it holds a loop's values for a gradient, compile the function that takes the gradient "
        "too. Otherwise pass a stacked tensor.",
    ),
}


def kernel_obstacles(body: Graph, members: Sequence[Node]) -> list[Obstacle]:
    """Each of these nodes, and of their functions' nodes, that XLA has no kernel for."""
    refusals = [why for node in members if (why := xla_refusal(body, node))]
    if not refusals:
        return []
    called = map(body.body, reachable_functions(body, members))
    nodes = (*members, *(node for inner in called for node in running_nodes(inner)))
    found = [
        _without_kernel(node, fault)
        for node in nodes
        if node.op != "_Arg" and (fault := kernel_fault(body, node))
    ]
    for why in refusals:  # Recursion, for one, is the fault of no single node.
        holder = body.body(why.function) if why.function else body
        if not kernel_fault(holder, holder[why.node]):
            found.append(Obstacle.at(holder[why.node], "no-kernel", why.why, "Write it as a loop."))
    return found


def running_nodes(body: Graph) -> Iterator[Node]:
    """TensorFlow first drops the stateless nodes that no result needs."""
    effects = (node.name for node in body if node.facts is None or node.facts.is_stateful)
    needed = ancestors(body, (*body.ends, *effects))
    return (node for node in body.order if node.name in needed)


def _without_kernel(node: Node, fault: str) -> Obstacle:
    cure = "Move that op out of the compiled function, or drop jit_compile=True."
    if node.op in V1_CONTROL_FLOW_OPS:
        cure = "Export the graph with While and If ops (tf.compat.v1.enable_control_flow_v2())."
    return Obstacle.at(node, "no-kernel", fault, cure)


def border_obstacles(body: Graph, devices: Mapping[str, str]) -> Iterator[Obstacle]:
    """What may not enter or leave a cluster. `devices` are those of its variables, by name."""
    ends = [(node.output(), "argument") for node in body.arguments]
    ends += ((ref, "result") for ref in body.outputs if not _is_argument(body, ref))
    for ref, role in ends:
        if (dtype := dtype_of(body, ref)) in _CROSSINGS:
            what, cure = _CROSSINGS[dtype]
            message = f"The {role} '{ref.short}' is {what}, which cannot cross into or out of XLA."
            yield Obstacle("border", body[ref.node], message, cure)
    placed = [(node, _device(node.device)) for node in body if _device(node.device)]
    placed += ((body[name], _device(text)) for name, text in devices.items() if _device(text))
    for node, device in placed:
        if node.name in devices and device != placed[0][1]:
            message = (
                f"The variable '{node.name}' is on {device}, but the compiled function runs on "
                f"{placed[0][1]}, and XLA reaches no other device."
            )
            yield Obstacle("device", node, message, f"Create the variable on {placed[0][1]}.")


def _is_argument(body: Graph, ref: TensorRef) -> bool:
    return body[ref.node].op == "_Arg"


def _device(text: str) -> str:
    found = _DEVICE.search(text)
    return f"{found[1].upper()}:{found[2]}" if found else ""
