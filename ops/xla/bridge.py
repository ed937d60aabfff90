"""Rules that are written with `jax.lax` alone, and that the host therefore runs through JAX."""

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...graph import Graph, Node, Shape, TensorRef
from ...graph.facts import CALL_OPS
from ...graph.ports import input_ports, output_ports
from ...graph.tensors import static_shape
from ..core import AbstractValue, Array, NodeContext, OpContext, Trait, evaluates, infers
from ..core.registry import SHAPE_RULES, Rule, evaluate
from ..core.starting import start_jax


class _JaxContext(OpContext):
    """Evaluates with `jax.numpy` and, like XLA, checks nothing."""

    compiled = True

    def __init__(self, node: Node, library: Graph | None = None) -> None:
        super().__init__(node, library)
        self.xp = importlib.import_module("jax.numpy")
        self.index_dtype = self.xp.result_type(int)

    def require(self, holds: ArrayLike, fault: str, *values: ArrayLike) -> None:
        return


def through_jax(
    *ops: str, traits: Trait = Trait.NONE, ignores: Sequence[str] = ()
) -> Callable[[Rule], Rule]:
    """Registers such a rule. An op with no shape rule yet gets one that traces this one."""

    def register(rule: Rule) -> Rule:
        @evaluates(*ops, traits=traits | Trait.NEEDS_JAX, ignores=ignores)
        @functools.wraps(rule)
        def compute(op: OpContext, *operands: Any) -> Any:
            if op.compiled:
                return rule(op, *operands)
            import jax

            with jax.enable_x64(True), jax.default_device(_host_device(op)):
                return jax.tree.map(np.asarray, rule(_JaxContext(op.node, op.library), *operands))

        infers(*(name for name in ops if name not in SHAPE_RULES))(_traced_shapes)
        return rule

    return register


def _host_device(op: OpContext) -> Any:
    """The CPU; or, if JAX_PLATFORMS leaves that out, None for the default."""
    import jax

    failure = start_jax().failure
    try:
        return jax.devices("cpu")[0]
    except (RuntimeError, AssertionError):
        if failure:
            raise op.error(f"it needs JAX, which did not start: {failure}") from None
        return None


def _traced_shapes(op: NodeContext, *grouped: Any) -> list[Shape]:
    """Known only if every shape is, and every value that XLA needs."""
    assert op.node.facts
    operands: list[AbstractValue] = [
        x for item in grouped for x in (item if isinstance(item, list) else [item])
    ]
    needed = [port.arg in op.node.facts.const_inputs for port in input_ports(op.node)]
    pairs = list(zip(operands, needed, strict=True))
    if any((x.value if is_needed else static_shape(x.shape)) is None for x, is_needed in pairs):
        return [None] * len(output_ports(op.node))
    import jax

    def trace() -> list[Any]:
        inputs: list[Any] = [
            x.value if is_needed else jax.numpy.empty(x.shape, x.type.dtype and x.type.dtype.numpy)
            for x, is_needed in pairs
        ]
        return evaluate(_JaxContext(op.node), inputs)

    with jax.enable_x64(True):
        return [result.shape for result in jax.eval_shape(trace)]


def computation(op: OpContext, attribute: str) -> Callable[..., list[Array]]:
    """The function of the library that an attribute names, as one for JAX to trace."""
    if op.library is None:
        raise op.unsupported("its function is not at hand")
    body = op.library.body(op.attr(attribute).name)

    def call(*arguments: Array) -> list[Array]:
        values: dict[TensorRef, Array] = {}
        for node in body.order:
            inputs, inner = [values[ref] for ref in node.inputs], _JaxContext(node, body)
            if node.op == "_Arg":
                results = [arguments[node.attr("index")]]
            elif node.op in CALL_OPS:
                results = computation(inner, "f")(*inputs)
            else:
                results = evaluate(inner, inputs)
            values.update((node.output(port), x) for port, x in enumerate(results))
        return [op.xp.asarray(values[ref]) for ref in body.outputs]

    return call
