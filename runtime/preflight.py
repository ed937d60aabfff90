"""Refuses, before anything runs, a graph that could not run to its end."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence

from ..analysis.frames import infer_frames, stranded_fetches
from ..graph import DType, Graph, JitscopeError, NDArray, Node, UnsupportedError
from ..graph.attributes import AttrVariable
from ..graph.ports import dtype_of
from ..graph.validation import body_problems, op_meant
from ..ops import EVALUATIONS
from .executor.bodies import running_body
from .executor.interpreter import EXECUTOR_OPS

_OUTSIDE_WORLD = (
    "PyFunc",
    "Save",
    "Restore",
    "Checkpoint",
    "File",
    "Reader",
    "Writer",
    "Rpc",
    "Send",
    "Recv",
    "Remote",
    "Collective",
    "Dataset",
    "ImmutableConst",
)
"""Words in the names of the ops that run code, or reach files or other machines."""
_FED_OPS = ("Placeholder", "PlaceholderV2", "_Arg")
_LISTED = 5


def require_runnable(graph: Graph, needs_rules: bool = True) -> None:
    """Checks a pruned graph, and the functions that it reaches."""
    bodies = list(_bodies(graph))
    refused = [(node, name) for name, body in bodies for node in body if not has_rule(body, node)]
    if refused and needs_rules:
        raise _refusal(refused)
    _require_no_captured_variables(graph)
    for name, body in bodies:
        _require_bound_attributes(body, name)
        faults = [p for p in body_problems(body) if needs_rules or p.kind != "unknown-op"]
        problems = faults or infer_frames(body).problems or stranded_fetches(body)
        if problems:
            raise dataclasses.replace(problems[0], function=name).as_error()


def require_feeds(graph: Graph, steps: Sequence[Mapping[str, NDArray]]) -> None:
    needed = [node.name for node in graph.nodes_with_op(*_FED_OPS)]
    for index, feeds in enumerate(steps):
        if missing := [name for name in needed if name not in feeds]:
            raise JitscopeError(
                f"Step {index} does not feed {', '.join(map(repr, missing[:_LISTED]))}. "
                f"Add '{index}/{missing[0]}' to the workload's file, or to its made-up inputs.",
                missing,
            )


def _bodies(graph: Graph) -> Iterator[tuple[str | None, Graph]]:
    bodies: list[tuple[str | None, Graph]] = [(None, graph)]
    seen = set()
    for name, body in bodies:
        yield name, body
        for node in body:
            for function in (*node.function_names, node.op):
                if function in graph.functions and function not in seen:
                    seen.add(function)
                    bodies.append((function, running_body(graph, function)))


def has_rule(graph: Graph, node: Node) -> bool:
    return node.op in EVALUATIONS or node.op in EXECUTOR_OPS or node.op in graph.functions


def _refusal(refused: Sequence[tuple[Node, str | None]]) -> UnsupportedError:
    node, function = refused[0]
    if node.facts is None:
        fault = "is not an op of TensorFlow 2.22, so it cannot be run"
    elif any(word in node.op for word in _OUTSIDE_WORLD):
        fault = "runs code or reaches files or the network, which jitscope never does"
    else:
        fault = "is an op that jitscope cannot run"
    where = f" in function '{function}'" if function else ""
    others = sorted({other.op for other, _ in refused} - {node.op})
    listed = ", ".join(others[:_LISTED]) + (", …" if len(others) > _LISTED else "")
    also = f" Nor can it run {listed}." if others else ""
    meant = "" if node.facts else f" {op_meant(node.op)}".rstrip()
    return UnsupportedError(
        f"Node '{node.name}' ({node.op}){where} {fault}.{meant}{also} "
        "Feed a tensor that comes after it, or fetch tensors that do not need it.",
        [other.name for other, name in refused if name is None],
    )


def _require_no_captured_variables(graph: Graph) -> None:
    for node in graph.nodes_with_op(*_FED_OPS):
        if dtype_of(graph, node.output()) is DType.RESOURCE:
            raise UnsupportedError(
                f"'{node.name}' is a variable that the traced function captured, and the file "
                "holds neither its value nor its shape. To run it, export a SavedModel.",
                [node.name],
            )


def _require_bound_attributes(graph: Graph, function: str | None) -> None:
    for node in graph:
        if any(isinstance(value, AttrVariable) for value in node.attrs.values()):
            raise UnsupportedError(
                f"Node '{node.name}' ({node.op}) in function '{function}' takes an attribute from "
                "its caller, which jitscope cannot run. Export a function with concrete types."
            )
