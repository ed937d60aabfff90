"""Where a value comes from that XLA needs at compile time, and does not have."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ...graph import Graph, Node, NotConstantError, TensorRef
from ...graph.attributes import PROPAGATE_CONSTANTS
from ...graph.facts import WHILE_OPS
from ...graph.functions import FUNCTIONAL_OPS, argument_offset
from ..invariance import is_loop_invariant
from ..must_be_const import PathStep
from .relation import Aspect, CallSite, Fact, sources_of


@dataclass(frozen=True, slots=True)
class KnownBody:
    """A body, as one node runs it. A stack of these leads from a cluster to any node in it."""

    graph: Graph
    is_known: Callable[[TensorRef], bool]
    """Whether a tensor of this body has its value at compile time."""
    function: str | None = None
    caller: Node | None = None


class ValueOriginError(NotConstantError):
    def __init__(self, fault: str, cure: str, path: Sequence[PathStep]) -> None:
        names = dict.fromkeys(step.node for step in path if step.function is None)
        super().__init__(f"{fault} {cure}", names)
        self.fault, self.cure = fault, cure
        self.path = tuple(path)
        """The nodes from the value's origin to the op that needs it, through functions too."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.fault, self.cure, self.path)


def not_constant_error(
    sites: Sequence[KnownBody], consumer: Node, operand: str, ref: TensorRef
) -> ValueOriginError:
    """The error for a `consumer`, in the last of `sites`, that needs the unknown `ref`."""
    steps, origin = _walk_back(list(sites), ref)
    function = sites[-1].function
    path = (*reversed(steps), PathStep(function, consumer.name))
    where = f" in function '{function}'" if function else ""
    route = " → ".join(step.node for step in path)
    what, _, cure = origin.rpartition(". ")
    fault = (
        f"Node '{consumer.name}' ({consumer.op}){where}: its operand '{operand}' must be a "
        f"compile-time constant, but by {route} it comes from {what}."
    )
    return ValueOriginError(fault, f"{cure}.", path)


def _walk_back(sites: list[KnownBody], ref: TensorRef) -> tuple[list[PathStep], str]:
    """The nodes from `ref` back to the first unknown value, and what to say of that one."""
    steps = []
    while True:
        site = sites[-1]
        node = site.graph[ref.node]
        steps.append(PathStep(site.function, node.name))
        if node.op == "_Arg" and site.caller:
            sites.pop()
            steps.append(PathStep(sites[-1].function, site.caller.name))
            slot = node.attr("index") + argument_offset(site.caller)
            ref = site.caller.inputs[slot]
            if origin := _stopped_at_caller(sites[-1], site.caller, slot):
                return steps, origin
        elif (source := _unknown_source(site, node, ref.port)) is not None:
            ref = source
        else:
            return steps, _describe(node)


def _stopped_at_caller(site: KnownBody, caller: Node, slot: int) -> str | None:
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


def _unknown_source(site: KnownBody, node: Node, port: int) -> TensorRef | None:
    """The input that keeps an output of the node from being known."""
    is_passed_on = node.op in WHILE_OPS and _is_invariant(site.graph, node, port)
    if node.op in FUNCTIONAL_OPS:
        return node.inputs[port] if is_passed_on else None
    sources = sources_of(Fact(CallSite(site.graph), node.output(port), Aspect.VALUE), False, None)
    return next((x.ref for x in sources if x.ref in node.inputs and not site.is_known(x.ref)), None)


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
