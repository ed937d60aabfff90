"""What is known of one node's outputs, given what is known of its inputs."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from ...graph import DType, Graph, JitscopeError, Node, Shape, ShapeAttr, TensorType
from ...graph.facts import ENTER_OPS, EXIT_OPS, NEXT_ITERATION_OPS, SWITCH_OPS
from ...graph.functions import taken_branch
from ...graph.ports import output_ports
from ...ops import SHAPE_RULES, AbstractValue, NodeContext, infer
from ...ops.core import infers
from .folding import fold
from .knowledge import UNKNOWN, join, refine

FAULTS = (JitscopeError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
"""What a rule may raise for a node whose operands or attributes make no sense."""

_LAST_LEGACY_PRODUCER = 21
"""The last GraphDef version in which a placeholder's scalar shape means an unknown one."""


def infer_node(graph: Graph, node: Node, inputs: Sequence[AbstractValue]) -> list[AbstractValue]:
    try:
        outputs = _by_rule(graph, node, inputs)
    except FAULTS:
        return declared_outputs(graph, node)
    try:
        return fold(node, inputs, outputs)
    except FAULTS:
        return outputs


def _by_rule(graph: Graph, node: Node, inputs: Sequence[AbstractValue]) -> list[AbstractValue]:
    if node.op == "Placeholder" and graph.producer <= _LAST_LEGACY_PRODUCER:
        return [AbstractValue(TensorType(node.attr("dtype"), node.attr("shape").shape or None))]
    if node.op in SHAPE_RULES:
        return infer(node, inputs)
    facts = node.facts
    if facts and facts.inputs and facts.inputs[0].is_ref and facts.outputs[0].is_ref:
        # AssignAdd, ScatterSub, ApplyAdam and their kin return the variable that they update.
        return [AbstractValue(inputs[0].type)]
    return declared_outputs(graph, node)


def declared_outputs(graph: Graph, node: Node) -> list[AbstractValue]:
    """What the node's own attributes say, such as the shapes that an exporter wrote down."""
    dtypes = [port.dtype for port in output_ports(node, graph.functions)]
    written = node.attrs.get("_output_shapes")
    items = written if isinstance(written, tuple) else ()
    shapes = [item.shape for item in items if isinstance(item, ShapeAttr)]
    if node.facts is None and not dtypes:
        dtypes = [None] * len(shapes)
    if len(shapes) != len(dtypes):
        shapes = [None] * len(dtypes)
    return [AbstractValue(TensorType(*pair)) for pair in zip(dtypes, shapes, strict=True)]


def with_declared(known: AbstractValue, declared: AbstractValue) -> AbstractValue:
    """A tensor that crosses a call, with its gaps filled from what that side declares."""
    dtype = known.type.dtype or declared.type.dtype
    shape = known.shape if known.type.bounds else refine(known.shape, declared.shape)
    symbols = known.symbols if shape == known.shape else None
    return dataclasses.replace(
        known, type=TensorType(dtype, shape, known.type.bounds), symbols=symbols
    )


def merged_outputs(merge: Node, arrivals: Sequence[AbstractValue]) -> list[AbstractValue]:
    merged = functools.reduce(join, arrivals) if arrivals else UNKNOWN
    if merged.type.dtype is None:
        merged = with_declared(merged, AbstractValue(TensorType(merge.get("T"))))
    return [merged, AbstractValue(TensorType(DType.INT32, ()))][: len(output_ports(merge))]


def chosen_branch(node: Node, selector: AbstractValue, count: int) -> int | None:
    """Which of its branches or outputs an If, a Case or a Switch takes, if that is known."""
    value = selector.value
    is_known = value is not None and not value.ndim and value.dtype.kind in "biu"
    return taken_branch(node, np.asarray(value), count) if is_known else None


@infers(*ENTER_OPS, *EXIT_OPS, *NEXT_ITERATION_OPS, *SWITCH_OPS)
def forwarded(
    op: NodeContext, data: AbstractValue, *selector: AbstractValue
) -> list[AbstractValue]:
    return [data] * len(output_ports(op.node))


@infers("LoopCond")
def loop_condition(op: NodeContext, condition: AbstractValue) -> Shape:
    """A scalar with no value, so that a loop's body and its exits both count as running."""
    return ()
