"""The ops that compute nothing: they hand a tensor on, or choose where it goes."""

import functools

import numpy as np

from ...graph import Node, facts
from ...ops import NodeContext, Trait, ops_with
from .activation import Activation, NodeRunner, Values
from .host import Host, Value


def scalar(host: Host, node: Node, selector: Value) -> int:
    value = host.fetch(selector)
    if value.size != 1:
        raise NodeContext(node).error(f"it needs one value to choose by, but got {value.size}")
    return int(value.item())


def branch(host: Host, node: Node, selector: Value, count: int) -> int:
    """An index out of range, even a negative one, chooses the last branch."""
    index = scalar(host, node, selector)
    return index if 0 <= index < count else count - 1


def is_true(host: Host, condition: Value) -> bool:
    """For `If` and `While`, a tensor that is not a scalar is true unless it is empty."""
    if condition.shape:
        return 0 not in condition.shape
    return bool(host.fetch(condition).item())


def router(host: Host, op: str) -> NodeRunner:
    """The runner of one of the `ROUTING_OPS`."""
    return _PLAIN.get(op) or functools.partial(_CHOOSING[op], host)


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


def _switch(host: Host, activation: Activation, node: Node, inputs: Values) -> Values:
    data, predicate = inputs
    return (None, data) if scalar(host, node, predicate) else (data, None)


def _switch_n(host: Host, activation: Activation, node: Node, inputs: Values) -> Values:
    outputs: list[Value] = [None] * node.attr("num_outs")
    outputs[branch(host, node, inputs[1], len(outputs))] = inputs[0]
    return outputs


_FORWARDING_OPS = {
    *(facts.ENTER_OPS | facts.EXIT_OPS | facts.NEXT_ITERATION_OPS),
    *ops_with(Trait.FORWARDS),
    *("LoopCond", "_Retval", "NoOp", "ControlTrigger"),
}
_PLAIN: dict[str, NodeRunner] = {
    **dict.fromkeys(_FORWARDING_OPS, _forward),
    **dict.fromkeys(facts.PLACEHOLDER_OPS, _placeholder),
    **dict.fromkeys(facts.MERGE_OPS, _merge),
    "_Arg": _argument,
}
_CHOOSING = {
    **dict.fromkeys(("Switch", "RefSwitch"), _switch),
    "_SwitchN": _switch_n,
}
ROUTING_OPS = frozenset({*_PLAIN, *_CHOOSING})
