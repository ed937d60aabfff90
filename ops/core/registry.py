"""The tables from op to rule, and the calls that apply them.

A rule takes a context, then one parameter for each input arg of the op; a list arg comes as a
list. It returns one result, or a `list` with one for each output.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ...graph import Node, TensorType
from ...graph.ports import group_inputs, input_ports, output_ports
from .context import AbstractValue, Array, NodeContext, OpContext, Value
from .traits import Trait, mark

Rule = TypeVar("Rule", bound=Callable[..., Any])
OPERAND_ERRORS = (ValueError, IndexError, TypeError)
"""What NumPy and JAX raise for operands that do not fit."""


@dataclass(frozen=True)
class Evaluation:
    rule: Callable[..., Any]
    run_time: frozenset[str] = frozenset()
    """Input args that XLA lists as constant, but that the rule also takes as tracers."""
    ignores: frozenset[str] = frozenset()
    """Attributes that cannot change the result, such as `use_cudnn_on_gpu`."""
    host_only: bool = False


EVALUATIONS: dict[str, Evaluation] = {}
SHAPE_RULES: dict[str, Callable[..., Any]] = {}


def evaluates(
    *ops: str,
    traits: Trait = Trait.NONE,
    run_time: Sequence[str] = (),
    ignores: Sequence[str] = (),
    host_only: bool = False,
) -> Callable[[Rule], Rule]:
    """Registers how ops compute. Operands that XLA needs constant arrive as NumPy arrays."""

    def register(rule: Rule) -> Rule:
        entry = Evaluation(rule, frozenset(run_time), frozenset(ignores), host_only)
        EVALUATIONS.update(dict.fromkeys(ops, entry))
        mark(traits, *ops)
        return rule

    return register


def infers(*ops: str) -> Callable[[Rule], Rule]:
    """Registers a shape rule. It takes abstract values, and returns one or just a shape."""

    def register(rule: Rule) -> Rule:
        SHAPE_RULES.update(dict.fromkeys(ops, rule))
        return rule

    return register


def evaluate(op: OpContext, inputs: Sequence[Value]) -> list[Any]:
    """Computes a node's outputs, in the types that it declares."""
    operands = group_inputs(op.node, _with_constants(op, inputs) if op.compiled else inputs)
    try:
        with np.errstate(all="ignore"):
            result = _evaluation(op).rule(op, *operands)
    except OPERAND_ERRORS as error:
        raise op.error(f"its inputs do not fit: {str(error).splitlines()[0]}") from error
    return list(map(_as_array, result)) if isinstance(result, list) else [_as_array(result)]


def _evaluation(op: OpContext) -> Evaluation:
    entry = EVALUATIONS.get(op.node.op)
    if entry is None or op.node.facts is None:
        raise op.unsupported("jitscope cannot run this op. Feed its output, or fetch other tensors")
    return entry


def _with_constants(op: OpContext, inputs: Sequence[Any]) -> list[Array]:
    """The operands that XLA needs constant, as NumPy arrays."""
    entry, facts = _evaluation(op), op.node.facts
    assert facts
    if entry.host_only:
        raise op.unsupported("this op cannot be compiled. Keep it out of the cluster")
    needed = facts.const_inputs - entry.run_time
    return [
        op.constant(value, port.label) if port.arg in needed else value
        for value, port in zip(inputs, input_ports(op.node), strict=True)
    ]


def _as_array(value: object) -> object:
    """NumPy hands back a scalar where a rule means an array of no dimensions."""
    if isinstance(value, bytes):
        return np.array(value, object)
    return np.asarray(value) if isinstance(value, np.generic) else value


def infer(node: Node, inputs: Sequence[AbstractValue]) -> list[AbstractValue]:
    """What a node's shape rule says of its outputs; only their types if it has none."""
    dtypes = [port.dtype for port in output_ports(node)]
    rule = SHAPE_RULES.get(node.op)
    if rule is None:
        return [AbstractValue(TensorType(dtype)) for dtype in dtypes]
    result = rule(NodeContext(node), *group_inputs(node, inputs))
    return [
        item if isinstance(item, AbstractValue) else AbstractValue.shaped(dtype, item)
        for dtype, item in zip(
            dtypes, result if isinstance(result, list) else [result], strict=True
        )
    ]
