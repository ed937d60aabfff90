"""Where a value comes from that XLA needs at compile time, and does not have."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ...graph import Graph, Node, NotConstantError, TensorRef
from ...graph.attributes import PROPAGATE_CONSTANTS
from ...graph.facts import WHILE_OPS
from ...graph.functions import FUNCTIONAL_OPS, argument_offset
from ...graph.paths import ancestors
from ...graph.ports import input_ports
from ...ops import EVALUATIONS, Trait, has_trait, ops_with
from ..invariance import is_loop_invariant
from ..must_be_const import PathStep
from .lineage import ancestry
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
    def __init__(self, message: str, consumer: str, operand: str, path: Sequence[PathStep]) -> None:
        super().__init__(message, dict.fromkeys(s.node for s in path if s.function is None))
        self.consumer = consumer
        self.operand = operand
        self.path = tuple(path)
        """The nodes from the value's origin to `consumer`, through loops and functions."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.consumer, self.operand, self.path)


def not_constant_error(
    sites: Sequence[KnownBody], consumer: Node, operand: str, ref: TensorRef
) -> ValueOriginError:
    """The error for a `consumer`, in the last of `sites`, that needs the unknown `ref`."""
    steps, origin = _walk_back(list(sites), ref)
    function = sites[-1].function
    path = (*reversed(steps), PathStep(function, consumer.name))
    where = f" in function '{function}'" if function else ""
    route = " → ".join(step.node for step in path)
    message = (
        f"Node '{consumer.name}' ({consumer.op}){where}: its operand '{operand}' must be a "
        f"compile-time constant, but by {route} it comes from {origin}."
    )
    return ValueOriginError(message, consumer.name, operand, path)


def random_operand(body: Graph) -> ValueOriginError | None:
    """The error that lowering would raise for a constant operand that is drawn at random.

    What goes through a function or a list is not seen.
    """
    if not body.nodes_with_op(*ops_with(Trait.RANDOM)):
        return None
    site, needed = CallSite(body), ancestors(body, body.ends)
    uses = {
        Fact(site, ref, Aspect.VALUE): (node, port.label)
        for node in reversed(body.order)
        if node.name in needed and node.facts and node.op in EVALUATIONS
        for port, ref in zip(input_ports(node), node.inputs, strict=True)
        if port.arg in node.facts.const_inputs - EVALUATIONS[node.op].run_time
    }

    def is_plain_value(fact: Fact) -> bool:
        is_opaque = fact.node.function_names or has_trait(fact.node.op, Trait.LIST | Trait.STATE)
        return fact.site is site and fact.aspect is Aspect.VALUE and not is_opaque

    trails = ancestry(uses, is_plain_value).values()
    trail = next((t for t in trails if has_trait(t.fact.node.op, Trait.RANDOM)), None)
    if trail is None:
        return None
    drawn = {fact.ref for fact in trail.path}
    known = KnownBody(body, lambda ref: ref not in drawn)
    return not_constant_error([known], *uses[trail.source], trail.source.ref)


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
