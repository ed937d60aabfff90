"""The ops that compute nothing: they hand a tensor on, or choose where it goes."""

import numpy as np

from ...graph import Node, facts
from ...graph.functions import taken_branch
from ...ops import NodeContext, Trait, ops_with
from ...ops.core.context import Value
from .activation import Activation, NodeRunner, Outputs, Values
from .host import outline


def branch(node: Node, selector: Value, count: int) -> int:
    """The number of the branch or output that a Case or a Switch takes."""
    value = np.asarray(selector)
    if value.size != 1:
        raise NodeContext(node).error(f"it needs one value to choose by, but got {value.size}")
    return taken_branch(node, value, count)


def is_true(condition: Value) -> bool:
    """Whether an `If` or a `While` takes this for true: any non-scalar is, unless empty."""
    shape = outline(condition).shape
    return 0 not in shape if shape else bool(np.asarray(condition).item())


def _forward(activation: Activation, node: Node, inputs: Values) -> Values:
    return inputs


def _placeholder(activation: Activation, node: Node, inputs: Values) -> Values:
    if node.name in activation.feeds:
        return [activation.feeds[node.name]]
    if not inputs:
        raise NodeContext(node).error("it is not fed. Add it to the workload")
    return inputs


def _argument(activation: Activation, node: Node, inputs: Values) -> Values:
    if activation.caller is None:
        return _placeholder(activation, node, inputs)
    return [activation.arguments[node.attr("index")]]


def _merge(activation: Activation, node: Node, inputs: Values) -> Values | None:
    for index, value in enumerate(inputs):
        if value is not None:
            return value, np.array(index, np.int32)
    return None


def _switch(activation: Activation, node: Node, inputs: Values) -> Outputs:
    outputs: list[Value | None] = [None] * node.get("num_outs", 2)
    outputs[branch(node, inputs[1], len(outputs))] = inputs[0]
    return outputs


_FORWARDING_OPS = {
    *(facts.ENTER_OPS | facts.EXIT_OPS | facts.NEXT_ITERATION_OPS),
    *ops_with(Trait.FORWARDS),
    *("LoopCond", "_Retval", "NoOp", "ControlTrigger"),
}
ROUTERS: dict[str, NodeRunner] = {
    **dict.fromkeys(_FORWARDING_OPS, _forward),
    **dict.fromkeys(facts.PLACEHOLDER_OPS, _placeholder),
    **dict.fromkeys(facts.MERGE_OPS, _merge),
    **dict.fromkeys(facts.SWITCH_OPS, _switch),
    "_Arg": _argument,
}
