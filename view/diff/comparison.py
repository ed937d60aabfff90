"""What differs between two graphs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...analysis.comparing import NodeChange, compare_nodes
from ...graph import Graph
from ..dialects import dialect_of, shared_dialect


@dataclass(frozen=True)
class GraphDiff:
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    changed: tuple[NodeChange, ...] = ()
    renamed: Mapping[str, str] = field(default_factory=dict)
    """New names by old name. A new name alone is no change."""
    functions: Mapping[str, GraphDiff] = field(default_factory=dict)
    """The bodies that differ. All the nodes of a new function count as added."""

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.changed or self.renamed or self.functions)

    def as_json(self) -> dict[str, Any]:
        return {
            "added": list(self.added),
            "removed": list(self.removed),
            "changed": [change.name for change in self.changed],
            "changes": {change.name: change.describe() for change in self.changed},
            "renamed": dict(self.renamed),
            "functions": {name: diff.as_json() for name, diff in self.functions.items()},
        }


def diff_graphs(before: Graph, after: Graph) -> GraphDiff:
    """Matches nodes by name, then by structure."""
    return _diff_bodies(before, after, diff_functions(before, after))


def diff_functions(before: Graph, after: Graph) -> dict[str, GraphDiff]:
    """The bodies that differ."""
    own, other = before.functions.get, after.functions.get
    bodies = {
        name: _diff_bodies(body_or_nothing(before, name), body_or_nothing(after, name))
        for name in {**before.functions, **after.functions}
        if own(name) is not other(name)
    }
    return {name: diff for name, diff in bodies.items() if diff}


def body_or_nothing(graph: Graph, function: str) -> Graph:
    return graph.body(function) if function in graph.functions else graph.emptied()


def _diff_bodies(before: Graph, after: Graph, functions: Mapping[str, GraphDiff] = {}) -> GraphDiff:
    names = shared_dialect(before, after).align(before, after)
    old_names, aligned = {new: old for old, new in names.items()}, before.renamed(names)
    changes = (
        compare_nodes(aligned[node.name], node, old_names.get(node.name))
        for node in after
        if node.name in aligned
    )
    return GraphDiff(
        added=tuple(name for name in after.nodes if name not in aligned),
        removed=tuple(old_names.get(name, name) for name in aligned.nodes if name not in after),
        changed=tuple(filter(None, changes)),
        renamed={old: new for old, new in names.items() if new in after},
        functions=functions,
    )


def text_diff(before: Graph, after: Graph, context: int = 2) -> str:
    """The lines of the text form that differ, marked `-` and `+`, each amid a few that do not.

    Lines are paired by their node's name, so a node that only moved in the file does not show.
    """
    lines = _line_diff(before, after, context)
    for name in {**before.functions, **after.functions}:
        bodies = body_or_nothing(before, name), body_or_nothing(after, name)
        if inside := _line_diff(*bodies, context):
            lines += [f"@@ function {name}", *inside]
    return "\n".join(lines)


def _line_diff(before: Graph, after: Graph, context: int) -> list[str]:
    names = list({**before.nodes, **after.nodes})
    differing = {
        index
        for index, name in enumerate(names)
        if name not in before or name not in after or compare_nodes(before[name], after[name])
    }
    near = {index + offset for index in differing for offset in range(-context, context + 1)}
    lines: list[str] = []
    for index, name in enumerate(names):
        if index in near:
            sides = (("-", before), ("+", after)) if index in differing else ((" ", after),)
            lines += (
                f"{sign} {dialect_of(graph).line(graph, name)}"
                for sign, graph in sides
                if name in graph
            )
        elif index - 1 in near:
            lines.append("@@")
    if before.outputs != after.outputs:
        for sign, graph in (("-", before), ("+", after)):
            returned = ", ".join(ref.short for ref in graph.outputs)
            lines += [f"{sign} return {returned}"] if returned else []
    return lines
