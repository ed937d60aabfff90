"""Validates what a pass gave back, looking only at what it changed."""

import dataclasses
from collections.abc import Iterator

from ..analysis.frames import infer_frames
from ..analysis.report import all_problems
from ..graph import Graph, JitscopeError, Node
from ..graph.validation import Problem, body_problems, node_faults


def require_no_new_problems(name: str, before: Graph, after: Graph) -> None:
    """A pass may be handed a broken graph, but must not break one."""
    for problem in _problems_of_changes(before, after):
        known = {old.kind for old in all_problems(before)}
        # Any fault but an unknown op can turn into one of another kind when nodes move.
        if known - {"unknown-op"}:
            return
        if problem.kind not in known:
            raise JitscopeError(f"The pass '{name}' broke the graph. {problem.as_error()}")


def _problems_of_changes(before: Graph, after: Graph) -> Iterator[Problem]:
    library_shrank = bool(before.functions.keys() - after.functions.keys())
    changed = [node for node in after if not _is_alike(node, before.nodes.get(node.name))]
    removed = before.nodes.keys() - after.nodes.keys()
    results_moved = (before.outputs, before.targets) != (after.outputs, after.targets)
    if changed or removed or results_moved or library_shrank:
        if library_shrank or _looks_broken(after, changed, removed):
            yield from body_problems(after)
        yield from infer_frames(after).problems
    for name, function in after.functions.items():
        if function is not before.functions.get(name) or library_shrank:
            body = after.body(name)
            yield from body_problems(body, name)
            yield from (dataclasses.replace(p, function=name) for p in infer_frames(body).problems)


def _is_alike(node: Node, old: Node | None) -> bool:
    """Whether the two differ at most in hints such as the cluster, which nothing validates."""
    if old is None or node is old:
        return node is old
    if (node.op, node.inputs, node.controls) != (old.op, old.inputs, old.controls):
        return False
    return all(
        node.attrs.get(name) is old.attrs.get(name)
        for name in {**old.attrs, **node.attrs}
        if not name.startswith("_")
    )


def _looks_broken(graph: Graph, changed: list[Node], removed: set[str]) -> bool:
    """Checks the changed nodes, and the readers of those and of the removed ones."""
    touched = removed | {node.name for node in changed}
    suspects = (
        node for node in graph if node.name in touched or touched.intersection(node.sources)
    )
    return (
        any(any(node_faults(graph, node)) for node in suspects)
        or any(name not in graph for name in graph.ends)
        or len(graph.order) < len(graph)
    )
