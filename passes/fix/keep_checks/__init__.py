"""Spells out the checks that compiled code would skip, so that an export refuses bad inputs.

TensorFlow's kernel refuses an index that is out of range, where XLA clamps it. Each such op gets
an `Assert` beside it, which the export carries out to the host. Code that already asked to be
compiled never made these checks, and is left as it is.
"""

from collections.abc import Iterable, Sequence

from ....analysis.frames import infer_frames
from ....analysis.shapes import Shapes, infer_shapes
from ....graph import Builder, DType, Graph, Node
from ....graph.attributes import KEPT_CHECK
from ....graph.facts import WHILE_OPS
from ....graph.functions import functions_used
from ....graph.tensors import static_shape
from ...base import Decision, Fold, Kind, Pass, PassResult
from ...tensorflow.cluster.candidates import asks_to_compile
from .conditions import CONDITIONS, Operands


def keep_checks(graph: Graph) -> PassResult:
    members = [node for node in graph if node.cluster]
    checked, decisions = _checked(graph, members, None)
    folds = tuple(Fold("a check", decision.added) for decision in decisions if decision.added[1:])
    for name in _compiled_functions(graph, members):
        body, inner = _checked(graph.body(name), list(graph.body(name)), name)
        if inner:
            function = graph.functions[name].replace(body=body.replace(functions={}))
            checked, decisions = checked.with_functions([function]), decisions + inner
    if not decisions:
        return PassResult(graph, (Decision("the graph", "compiles no op that checks a value"),))
    return PassResult(checked, tuple(decisions), folds=folds)


def has_unchecked_ops(graph: Graph) -> bool:
    """Whether the pass could have work, whatever is clustered."""
    return any(
        _unchecked(body, body)[0] or any(_has_wide_shift(body, node) for node in body)
        for body in graph.all_bodies()
    )


def _unchecked(graph: Graph, nodes: Iterable[Node]) -> tuple[list[Node], Shapes]:
    def needs_check(node: Node) -> bool:
        condition = CONDITIONS.get(node.op)
        if condition is None or len(node.inputs) <= condition.slot or not condition.applies(node):
            return False
        awaited = (graph[name] for name in node.controls if name in graph)
        return not (asks_to_compile(graph, node) or any(KEPT_CHECK in n.attrs for n in awaited))

    found = list(filter(needs_check, nodes))
    shapes = infer_shapes(graph) if found else Shapes(graph)
    return [node for node in found if not _is_alike_in_every_call(shapes, node)], shapes


def _is_alike_in_every_call(shapes: Shapes, node: Node) -> bool:
    """The operand is a constant, and no size could become too small for it."""
    condition = CONDITIONS[node.op]
    if shapes[node.inputs[condition.slot]].value is None:
        return False
    return not condition.reads_sizes or static_shape(shapes[node.inputs[0]].shape) is not None


def _compiled_functions(graph: Graph, nodes: Iterable[Node]) -> list[str]:
    """The functions in compiled code, less loops' conditions, which can carry no check out."""
    names: dict[str, None] = {}
    todo = list(nodes)
    for node in todo:
        used = [node.attr("body").name] if node.op in WHILE_OPS else functions_used(graph, [node])
        for name in () if asks_to_compile(graph, node) else used:
            if name in graph.functions and name not in names:
                names[name] = None
                todo += graph.body(name)
    return list(names)


def _checked(
    graph: Graph, nodes: Sequence[Node], function: str | None
) -> tuple[Graph, list[Decision]]:
    build, decisions = Builder(graph), []
    unchecked, shapes = _unchecked(graph, nodes)
    for node in unchecked:
        count = len(build.nodes)
        check = _assertion(build, shapes, node)
        added = tuple(build.nodes)[count:]
        build.add(node.replace(controls=(*node.controls, check.name)))
        reason = f"still fails when {CONDITIONS[node.op].fault}, although XLA would go on"
        decisions.append(Decision(node.name, reason, True, (node.name,), (), added, function))
    for node in (node for node in nodes if _has_wide_shift(graph, node)):
        x, shift, axis = node.inputs
        shift = build.within(node.name, node.cluster).op("Cast", shift, DstT=DType.INT32)
        build.add(node.with_attrs({"Tshift": DType.INT32}).replace(inputs=(x, shift, axis)))
        reason = "still reads only 32 bits of its shift, although XLA would read all 64"
        decisions.append(
            Decision(node.name, reason, True, (node.name,), (), (shift.node,), function)
        )
    return graph.edited(build.nodes.values()), decisions


def _has_wide_shift(graph: Graph, node: Node) -> bool:
    is_wide = node.op == "Roll" and node.get("Tshift") is DType.INT64
    return is_wide and not asks_to_compile(graph, node)


def _assertion(build: Builder, shapes: Shapes, node: Node) -> Node:
    graph, condition = build.graph, CONDITIONS[node.op]
    operand = node.inputs[condition.slot]
    anchors = [operand.node] if infer_frames(graph).is_in_frame(node.name) else []
    build = build.within(f"{node.name}/check", node.cluster, anchors)
    each = condition.holds(Operands(node, build, shapes), operand)
    axes = build.op("Range", 0, build.op("Rank", each), 1)
    message = build.const(f"'{node.name}' ({node.op}): {condition.fault}", DType.STRING, "message")
    check = build.node("Assert", build.op("All", each, axes), [message])
    return build.add(check.with_attrs({KEPT_CHECK: True}))


PASS = Pass(
    "keep-checks",
    Kind.GRAPH,
    "Adds the checks of indices and divisors that TensorFlow's kernels make, and XLA does not.",
    lambda graph, _: keep_checks(graph),
)
