"""Binds a cluster to one signature, which is the first thing that XLA does with it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ...analysis.caching import per_graph
from ...graph import AttrValue, Constant, Graph, JitscopeError, Node, ShapeAttr, TensorType
from ...graph.attributes import FROM_SIGNATURE
from ...graph.tensors import static_shape
from ...ops import AbstractValue
from ..base import Decision, Kind, Pass, PassResult
from ..rewriting.inlining import inline, plain_calls, without_unused_functions
from ..tensorflow.encapsulate import ConstantArgument

_VALUES_SHOWN = 8


@dataclass(frozen=True, eq=False)
class SpecializeOptions:
    """The signature to bind. The runtime supplies it; users have nothing to set."""

    signature: tuple[AbstractValue, ...] = ()
    """For each argument its type and, if it must be constant, its value."""
    demands: Mapping[int, ConstantArgument] = field(default_factory=dict)


def specialize(graph: Graph, binding: SpecializeOptions) -> PassResult:
    """Arguments that stay keep their `index`, so a call still passes all of the cluster's."""
    if len(graph.arguments) != len(binding.signature):
        raise JitscopeError(
            f"The cluster takes {len(graph.arguments)} arguments, "
            f"but the signature has {len(binding.signature)}."
        )
    flat = _without_calls(graph)
    bound = [
        _bind(node, known, binding.demands.get(index))
        for index, (node, known) in enumerate(zip(graph.arguments, binding.signature, strict=True))
    ]
    decisions = (*(decision for _, decision in bound), *flat.decisions)
    return PassResult(flat.graph.edited(node for node, _ in bound), decisions)


def with_static_shape(argument: Node, known: TensorType) -> Node:
    """An `_Arg` that declares the shape, if every size is known."""
    shape = static_shape(known.shape)
    if shape is None:
        return argument
    return argument.with_attrs({"_output_shapes": (ShapeAttr(shape),)})


def describe_value(value: Constant) -> str:
    """`i32[2] = [3, 0]`, or only the type of a long value."""
    if value.size > _VALUES_SHOWN:
        return str(value.type)
    return f"{value.type} = {value.array.tolist()}"


def _bind(
    node: Node, known: AbstractValue, demand: ConstantArgument | None
) -> tuple[Node, Decision]:
    if known.value is None:
        reason = f"is bound to the shape {known.type}; its value arrives at run time"
        decision = Decision(node.name, reason, applied=True, read=(node.name,))
        return with_static_shape(node, known.type), decision
    value = Constant.of(known.value, node.attr("T"))
    attrs: dict[str, AttrValue] = {"dtype": value.dtype, "value": value, FROM_SIGNATURE: True}
    reason = f"becomes the constant {describe_value(value)}"
    if demand:
        reason += f", since '{demand.consumer}' needs its '{demand.operand}' at compile time"
    decision = Decision(node.name, reason, applied=True, read=(node.name,))
    return Node(node.name, "Const", attrs=attrs), decision


@per_graph
def _without_calls(graph: Graph) -> PassResult:
    """Inlines every call, in the library too. This is the same for every signature."""
    flat, decisions = _inline_calls(graph, None)
    functions = []
    for name in without_unused_functions(flat).functions:
        body, more = _inline_calls(graph.body(name), name)
        if more:
            functions.append(graph.function(name).replace(body=body.replace(functions={})))
            decisions += more
    flat = without_unused_functions(flat.with_functions(functions))
    kept = (d for d in decisions if d.function is None or d.function in flat.functions)
    return PassResult(flat, tuple(kept))


def _inline_calls(graph: Graph, function: str | None) -> tuple[Graph, list[Decision]]:
    decisions = []
    while calls := plain_calls(graph):
        graph, added = inline(graph, calls)
        for name, call in calls.items():
            reason = f"its function '{call.function}' is inlined"
            decisions.append(
                Decision(name, reason, True, read=(name,), added=added[name], function=function)
            )
    return graph, decisions


PASS = Pass(
    "specialize",
    Kind.COMPILE_TIME,
    "Binds the signature's shapes and constant values, and inlines calls.",
    specialize,
    SpecializeOptions,
)
