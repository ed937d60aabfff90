"""The must-be-const analysis as a step of the pipeline."""

from ...analysis.must_be_const import must_be_const
from ...graph import Graph
from ...graph.functions import reachable_functions
from ...graph.wording import counted
from ..base import Decision, Kind, Pass, PassResult

_MAX_PATHS = 500
"""For each body. Any other node's path is in the analysis."""


def show_must_be_const(graph: Graph) -> PassResult:
    """One finding for each place where a value from outside becomes a compile-time constant."""
    findings = _findings(graph, None)
    for name in reversed(reachable_functions(graph, graph)):
        findings += _findings(graph.body(name), name)
    if not findings:
        findings.append(Decision("the graph", "has no op that needs a value at compile time"))
    return PassResult(graph, tuple(findings))


def _findings(graph: Graph, function: str | None) -> list[Decision]:
    marked = must_be_const(graph)
    values, shapes, constants = [], [], []
    for node in graph:
        if node.name not in marked:
            continue
        if node.op == "Const":
            constants.append(node.name)
        elif node.is_metadata:
            shapes.append((node.name, "Only its input's shape matters, not the values"))
        elif not node.inputs:
            values.append((node.name, "Each new value can mean a new compilation"))
    origins = values + shapes
    findings = [
        Decision(
            name,
            f"must be constant for {marked.operand(name)}. {consequence}",
            applied=True,
            read=marked.local_path(name),
            function=function,
        )
        for name, consequence in origins[:_MAX_PATHS]
    ]
    if rest := tuple(name for name, _ in origins[_MAX_PATHS:]):
        reason = "must be constant too"
        findings.append(
            Decision(counted(len(rest), "more node"), reason, True, rest, function=function)
        )
    if constants:
        subject = counted(len(constants), "Const node")
        reason = "must be constant as well, which costs nothing"
        findings.append(Decision(subject, reason, read=tuple(constants), function=function))
    return findings


PASS = Pass(
    "must-be-const",
    Kind.ANALYSIS,
    "Finds the values that XLA needs at compile time, working back from the operands that ask.",
    lambda graph, _: show_must_be_const(graph),
)
