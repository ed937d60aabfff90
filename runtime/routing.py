"""The ops that compute nothing: they hand a tensor on, or choose where it goes."""

import functools

import numpy as np

from ..graph import Node, facts
from ..ops import NodeContext
from .activation import Activation, Firing, Values
from .host import Host, Value, read_only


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


def router(host: Host, op: str) -> Firing:
    """For one of the `ROUTING_OPS`."""
    return _PLAIN.get(op) or functools.partial(_CHOOSING[op], host)


def _forward(scope: Activation, node: Node, inputs: Values) -> Values:
    return inputs


def _placeholder(scope: Activation, node: Node, inputs: Values) -> Values:
    if node.name in scope.feeds:
        return [scope.feeds[node.name]]
    if not inputs:
        raise NodeContext(node).error("it is not fed. Add it to the workload")
    return inputs


def _argument(scope: Activation, node: Node, inputs: Values) -> Values:
    if scope.caller is None:
        return _placeholder(scope, node, inputs)
    return [scope.arguments[node.attr("index")]]


def _merge(scope: Activation, node: Node, inputs: Values) -> Values | None:
    for index, value in enumerate(inputs):
        if value is not None:
            return value, _value_index(index)
    return None


@functools.cache
def _value_index(index: int) -> Value:
    """A `Merge`'s second output. It is shared, so it is read-only."""
    return read_only(np.array(index, np.int32))


def _loop_condition(host: Host, scope: Activation, node: Node, inputs: Values) -> Values:
    """It comes to the host once, for all of the loop's switches."""
    return [host.fetch(inputs[0])]


def _switch(host: Host, scope: Activation, node: Node, inputs: Values) -> Values:
    data, predicate = inputs
    return (None, data) if scalar(host, node, predicate) else (data, None)


def _switch_n(host: Host, scope: Activation, node: Node, inputs: Values) -> Values:
    outputs: list[Value] = [None] * node.attr("num_outs")
    outputs[branch(host, node, inputs[1], len(outputs))] = inputs[0]
    return outputs


_FORWARDING_OPS = {
    *(facts.ENTER_OPS | facts.EXIT_OPS | facts.NEXT_ITERATION_OPS),
    *("Identity", "IdentityN", "RefIdentity", "StopGradient", "Snapshot", "_Retval"),
    *("NoOp", "ControlTrigger"),
}
_PLAIN: dict[str, Firing] = {
    **dict.fromkeys(_FORWARDING_OPS, _forward),
    **dict.fromkeys(facts.PLACEHOLDER_OPS, _placeholder),
    **dict.fromkeys(facts.MERGE_OPS, _merge),
    "_Arg": _argument,
}
_CHOOSING = {
    **dict.fromkeys(("Switch", "RefSwitch"), _switch),
    "_SwitchN": _switch_n,
    "LoopCond": _loop_condition,
}
ROUTING_OPS = frozenset({*_PLAIN, *_CHOOSING})
