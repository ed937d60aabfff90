"""Where a value comes from that XLA needs at compile time, and does not have."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ...graph import Graph, Node, NotConstantError, TensorRef
from ...graph.attributes import PROPAGATE_CONSTANTS
from ...graph.facts import WHILE_OPS
from .calls import FUNCTIONAL_OPS, callees
from .invariance import is_loop_invariant
from .must_be_const import Step


@dataclass(frozen=True, slots=True)
class Site:
    """A body, as one node runs it. A stack of these leads from a cluster to any node in it."""

    graph: Graph
    is_known: Callable[[TensorRef], bool]
    """Whether a tensor of this body has its value at compile time."""
    function: str | None = None
    caller: Node | None = None


class ValueOriginError(NotConstantError):
    def __init__(self, message: str, consumer: str, operand: str, path: Sequence[Step]) -> None:
        super().__init__(message, dict.fromkeys(s.node for s in path if s.function is None))
        self.consumer = consumer
        self.operand = operand
        self.path = tuple(path)
        """From the value's origin to `consumer`, both included, through loops and functions."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.consumer, self.operand, self.path)


def not_constant_error(
    sites: Sequence[Site], consumer: Node, operand: str, ref: TensorRef
) -> ValueOriginError:
    """`consumer` lies in the last of `sites`, and reads the unknown tensor `ref`."""
    steps, origin = _walk_back(list(sites), ref)
    function = sites[-1].function
    path = (*reversed(steps), Step(function, consumer.name))
    where = f" in function '{function}'" if function else ""
    route = " → ".join(step.node for step in path)
    message = (
        f"Node '{consumer.name}' ({consumer.op}){where}: its operand '{operand}' must be a "
        f"compile-time constant, but by {route} it comes from {origin}."
    )
    return ValueOriginError(message, consumer.name, operand, path)


def _walk_back(sites: list[Site], ref: TensorRef) -> tuple[list[Step], str]:
    """The nodes from `ref` back to the first unknown value, and what to say of that one."""
    steps = []
    while True:
        site = sites[-1]
        node = site.graph[ref.node]
        steps.append(Step(site.function, node.name))
        if node.op == "_Arg" and site.caller:
            sites.pop()
            steps.append(Step(sites[-1].function, site.caller.name))
            slot = node.attr("index") + callees(site.caller)[0].offset
            ref = site.caller.inputs[slot]
            if origin := _stopped_at_caller(sites[-1], site.caller, slot):
                return steps, origin
        elif (source := _unknown_source(site, node, ref.port)) is not None:
            ref = source
        else:
            return steps, _describe(node)


def _stopped_at_caller(site: Site, caller: Node, slot: int) -> str | None:
    if caller.op in WHILE_OPS and not _is_invariant(site.graph, caller, slot):
        return (
            f"a variable of the loop '{caller.name}', which changes in every iteration. Keep that "
            "size fixed and mask the rest, or leave the loop out of the compiled function"
        )
    if site.is_known(caller.inputs[slot]):
        return (
            f"an input of '{caller.name}', which lets no constant into its functions. "
            f"Set {PROPAGATE_CONSTANTS} on it, as tracing with jit_compile=True does"
        )
    return None


def _unknown_source(site: Site, node: Node, port: int) -> TensorRef | None:
    """The input that keeps an output of the node from being known."""
    if node.op == "IdentityN" or (node.op in WHILE_OPS and _is_invariant(site.graph, node, port)):
        return node.inputs[port]
    if node.op in FUNCTIONAL_OPS:
        return None
    return next((ref for ref in node.inputs if not site.is_known(ref)), None)


def _is_invariant(graph: Graph, loop: Node, index: int) -> bool:
    return is_loop_invariant(graph, loop.attr("body").name, index)


def _describe(origin: Node) -> str:
    if origin.op == "_Arg":
        return (
            f"'{origin.name}', whose value is not in the cluster's signature. "
            "Compute the operand outside the cluster, or bound it with XlaSetBound"
        )
    return (
        f"the result of '{origin.name}' ({origin.op}), which exists only at run time. "
        "Bound it with XlaSetBound, or compute it outside the compiled function"
    )
