"""Which arguments of an If, Case or While become constants, and why the others do not."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ....analysis.invariance import is_loop_invariant
from ....analysis.must_be_const import Operand, must_be_const
from ....graph import Constant, DType, Graph, Node, TensorRef
from ....graph.attributes import FROM_SIGNATURE, PROPAGATE_CONSTANTS
from ....graph.facts import CASE_OPS, IF_OPS, WHILE_OPS
from ....graph.functions import callees
from ....graph.ports import dtype_of
from ..specialize import describe_value
from .queries import Queries


@dataclass(frozen=True, slots=True)
class ArgumentFate:
    """What becomes of one argument. With neither a value nor a bound, it is unchanged."""

    reason: str
    value: Constant | None = None
    bound: Constant | None = None
    dynamism: Constant | None = None
    """Beside a bound: which elements are known only at run time."""


@dataclass(frozen=True, slots=True)
class Conversion:
    """Everything here counts arguments, not the op's inputs."""

    outcomes: Mapping[int, ArgumentFate]
    withheld: tuple[int, ...] = ()
    """Needed at compile time, but kept out for want of the attribute."""
    warnings: tuple[str, ...] = ()

    @property
    def constants(self) -> tuple[int, ...]:
        return tuple(sorted(i for i, outcome in self.outcomes.items() if outcome.value is not None))


def convert_arguments(
    queries: Queries, node: Node, offset: int, should_try: Callable[[int], bool]
) -> Conversion:
    """TensorFlow's `ConvertCompileTimeConstArgumentsToConst`. Argument i is input i + offset."""
    arguments = enumerate(node.inputs[offset:])
    return Conversion({i: _resolve(queries, ref) for i, ref in arguments if should_try(i)})


def plan_conversion(queries: Queries, node: Node, assume_attribute: bool) -> Conversion:
    """An outcome for every argument, by the rules of the node's op."""
    graph, offset = queries.graph, callees(node)[0].offset
    refs = node.inputs[offset:]
    needs = _needs(graph, node)
    declined = {
        index: ArgumentFate(f"is unchanged: {reason}")
        for index, ref in enumerate(refs)
        if (reason := _why_not_tried(graph, node, index, ref, needs.get(index)))
    }
    needed = sorted(needs.keys() - declined.keys())
    reliant = [i for i in needed if node.op in CASE_OPS or comes_from_signature(graph, refs[i])]
    attribute = True if node.op in IF_OPS else node.get(PROPAGATE_CONSTANTS)
    if not (assume_attribute if attribute is None else attribute):
        outcomes = _without_attribute(queries, node, set(needed) - set(reliant))
        return Conversion(outcomes | declined, withheld=tuple(reliant))

    tried = convert_arguments(queries, node, offset, lambda index: index not in declined)
    outcomes = {
        index: _explained(outcome, needs.get(index), is_assumed=attribute is None)
        for index, outcome in tried.outcomes.items()
    }
    assumed = [index for index in reliant if attribute is None and index in tried.constants]
    warnings = tuple(_warning(node, refs[index], needs[index]) for index in assumed)
    return Conversion(dict(sorted((declined | outcomes).items())), warnings=warnings)


def _without_attribute(queries: Queries, node: Node, foldable: set[int]) -> dict[int, ArgumentFate]:
    """TensorFlow still folds a value into a While's body, unless it comes from the signature."""
    state = "false" if PROPAGATE_CONSTANTS in node.attrs else "missing"
    refusal = ArgumentFate(f"is unchanged: the attribute {PROPAGATE_CONSTANTS} is {state}")
    outcomes = dict.fromkeys(range(len(node.inputs) - callees(node)[0].offset), refusal)
    for index in foldable:
        if value := queries.constant(node.inputs[index]):
            reason = f"becomes the constant {describe_value(value)}, folded in beforehand"
            outcomes[index] = ArgumentFate(reason, value)
    return outcomes


def _warning(node: Node, ref: TensorRef, need: Operand) -> str:
    return (
        f"TensorFlow would fail on '{node.name}' ({node.op}): it lacks {PROPAGATE_CONSTANTS}, so "
        f"'{ref.short}' never reaches {need}, which must be a compile-time constant. "
        "jitscope took the attribute as true, as tracing with jit_compile=True sets it."
    )


def comes_from_signature(graph: Graph, ref: TensorRef) -> bool:
    """Whether the value of one of the cluster's arguments goes into the tensor."""
    pending, seen = [ref.node], {ref.node}
    while pending:
        node = graph[pending.pop()]
        if node.get(FROM_SIGNATURE):
            return True
        if not node.is_metadata:
            sources = {source.node for source in node.inputs} - seen
            pending += sources
            seen |= sources
    return False


def _needs(graph: Graph, node: Node) -> dict[int, Operand]:
    """The arguments that any of the node's functions needs constant, and for what."""
    needs: dict[int, Operand] = {}
    for function, _ in callees(node):
        analysis = must_be_const(graph.body(function))
        for index, name in analysis.argument_names.items():
            operand = analysis.operand(name)
            needs.setdefault(index, operand._replace(function=operand.function or function))
    return needs


def _why_not_tried(
    graph: Graph, node: Node, index: int, ref: TensorRef, need: Operand | None
) -> str | None:
    if dtype_of(graph, ref) is DType.RESOURCE:
        return "a resource is never a constant"
    if node.op in CASE_OPS:
        return None
    if need is None:
        return "nothing inside needs its value at compile time"
    if node.op in WHILE_OPS and not is_loop_invariant(graph, node.attr("body").name, index):
        return f"it leads to {need}, but changes from one iteration to the next"
    return None


def _resolve(queries: Queries, ref: TensorRef) -> ArgumentFate:
    if constant := queries.constant(ref):
        return ArgumentFate(f"becomes the constant {describe_value(constant)}", constant)
    if found := queries.bound(ref):
        bound, dynamism = found
        reason = f"stays a run-time value, and gains the upper bound {describe_value(bound)}"
        return ArgumentFate(reason, bound=bound, dynamism=dynamism)
    return ArgumentFate("is unchanged: neither its value nor a bound is known at compile time")


def _explained(outcome: ArgumentFate, need: Operand | None, is_assumed: bool) -> ArgumentFate:
    if outcome.value is None and outcome.bound is None:
        return outcome
    reason = outcome.reason + (f", for {need}" if need else "")
    if is_assumed:
        reason += f" (the missing {PROPAGATE_CONSTANTS} is taken as true)"
    return ArgumentFate(reason, outcome.value, outcome.bound, outcome.dynamism)
