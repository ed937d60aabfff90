"""Takes converted arguments out of a node's inputs, and puts their values into its functions."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from ....analysis.values import VALUE_BOUND, VALUE_DYNAMISM
from ....graph import Function, FunctionRef, Node, TensorRef
from ....graph.attributes import FROM_SIGNATURE
from ....graph.facts import WHILE_OPS
from ....graph.functions import callees
from ..specialize import with_static_shape
from .conversion import ArgumentFate, Conversion, comes_from_signature
from .queries import Queries

T = TypeVar("T")
_LISTS = ("T", "output_shapes")
"""The attributes of a loop that have an entry for each of its variables."""

RUN_TIME_INPUTS = "_jitscope_run_time_inputs"
"""On a While or Case: the inputs that its functions may not take as constants."""


def converted_node(node: Node, conversion: Conversion, functions: Sequence[str]) -> Node:
    """The node less its converted inputs, calling `functions` in the order of `callees`."""
    offset, gone = callees(node)[0].offset, conversion.constants
    refs = tuple(map(FunctionRef, functions))
    attrs: dict[str, Any]
    if node.op in WHILE_OPS:
        attrs = {"cond": refs[0], "body": refs[1]}
        attrs |= {name: _without(node.get(name), gone) for name in _LISTS if node.get(name)}
    else:
        attrs = {"Tin": _without(node.attr("Tin"), gone)}
        if "branches" in node.attrs:
            attrs["branches"] = refs
        else:
            attrs["then_branch"], attrs["else_branch"] = refs
    if conversion.withheld:
        kept = _without(range(len(node.inputs) - offset), gone)
        attrs[RUN_TIME_INPUTS] = tuple(kept.index(index) + offset for index in conversion.withheld)
    inputs = (*node.inputs[:offset], *_without(node.inputs[offset:], gone))
    # These two number the inputs as they were.
    stale = ("_read_only_resource_inputs", "_num_original_outputs") if gone else ()
    return node.replace(inputs=inputs).with_attrs(attrs, stale)


def moved_outputs(loop: Node, conversion: Conversion) -> dict[TensorRef, TensorRef]:
    """A converted variable leaves the loop, and its output is the loop's own input."""
    kept = _without(range(len(loop.inputs)), conversion.constants)
    moved = {loop.output(index): loop.inputs[index] for index in conversion.constants}
    return moved | {
        loop.output(old): loop.output(new) for new, old in enumerate(kept) if new != old
    }


def converted_function(
    queries: Queries, node: Node, position: int, conversion: Conversion
) -> Function:
    """The node's function at `position`, for this node alone."""
    graph, (name, offset) = queries.graph, callees(node)[position]
    function, inside = graph.function(name), queries.shapes.call(node.name, name)
    arguments, kept = [], 0
    for index, argument in enumerate(function.body.arguments):
        outcome = conversion.outcomes[index]
        if outcome.value is None:
            shaped = with_static_shape(argument, inside[argument.output()].type)
            arguments.append(shaped.with_attrs({"index": kept, **_bound_attrs(outcome)}))
            kept += 1
        else:
            attrs: dict[str, Any] = {"dtype": outcome.value.dtype, "value": outcome.value}
            if comes_from_signature(graph, node.inputs[index + offset]):
                attrs[FROM_SIGNATURE] = True
            arguments.append(Node(argument.name, "Const", attrs=attrs))
    gone = conversion.constants if node.op in WHILE_OPS and position else ()
    return function.replace(
        body=function.body.edited(arguments).replace(outputs=_without(function.body.outputs, gone)),
        output_names=_without(function.output_names, gone),
        output_dtypes=_without(function.output_dtypes, gone),
    )


def _bound_attrs(outcome: ArgumentFate) -> Mapping[str, Any]:
    if outcome.bound is None:
        return {}
    return {VALUE_BOUND: outcome.bound, VALUE_DYNAMISM: outcome.dynamism}


def _without(items: Sequence[T], indices: Sequence[int]) -> tuple[T, ...]:
    return tuple(item for index, item in enumerate(items) if index not in indices)
