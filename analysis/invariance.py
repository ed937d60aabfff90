"""Which variables of a While are the same in every iteration."""

from ..graph import FunctionRef, Graph
from ..graph.facts import WHILE_OPS

_FORWARDING_OPS = frozenset({"Identity", "IdentityN"})


def is_loop_invariant(graph: Graph, body: str, index: int) -> bool:
    """Whether the body's result `index` is its argument `index`, passed through untouched.

    As in TensorFlow the test is structural, so `n + 0` is not invariant.
    """
    pending = [(body, index)]
    asked = set(pending)
    while pending:
        inner = _inner_variables(graph, *pending.pop())
        if inner is None:
            return False
        pending += inner - asked
        asked |= inner
    return True


def _inner_variables(graph: Graph, name: str, index: int) -> set[tuple[str, int]] | None:
    """The variables of inner Whiles between an argument and its result.

    None if the result does not lead back to that argument.
    """
    if name not in graph.functions:
        return None
    body = graph.functions[name].body
    if index >= len(body.outputs):
        return None
    inner: set[tuple[str, int]] = set()
    ref = body.outputs[index]
    for _ in body:  # A bound on the walk, since a broken body may hold a cycle.
        node = body.nodes.get(ref.node)
        if node is None:
            return None
        if node.op == "_Arg":
            return inner if node.get("index") == index else None
        if node.op in WHILE_OPS and isinstance(loop := node.get("body"), FunctionRef):
            inner.add((loop.name, ref.port))
        elif node.op not in _FORWARDING_OPS:
            return None
        if ref.port >= len(node.inputs):
            return None
        ref = node.inputs[ref.port]
    return None
