"""What differs between two graphs."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...graph import Graph, Node, TensorRef
from ...graph.ports import input_ports
from ...graph.text import format_attr, format_node
from .matching import match_renamed

_VALUES_SHOWN = 8


class FieldChange(NamedTuple):
    """One attribute, operand or field, as text. None stands for absent."""

    name: str
    before: str | None
    after: str | None

    def __str__(self) -> str:
        if self.before == self.after:
            return f"{self.name}: other values in {self.after}"
        return f"{self.name}: {self.before or '(none)'} → {self.after or '(none)'}"


@dataclass(frozen=True, slots=True)
class NodeChange:
    name: str
    before_name: str
    op: FieldChange | None
    attrs: tuple[FieldChange, ...]
    inputs: tuple[FieldChange, ...]
    device: FieldChange | None

    def describe(self) -> list[str]:
        return [str(item) for item in (self.op, *self.inputs, *self.attrs, self.device) if item]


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
    bodies = {
        name: _diff_bodies(body_or_nothing(before, name), body_or_nothing(after, name))
        for name in {**before.functions, **after.functions}
    }
    return _diff_bodies(before, after, {name: diff for name, diff in bodies.items() if diff})


def body_or_nothing(graph: Graph, function: str) -> Graph:
    return graph.body(function) if function in graph.functions else Graph({})


def _diff_bodies(before: Graph, after: Graph, functions: Mapping[str, GraphDiff] = {}) -> GraphDiff:
    renamed = match_renamed(before, after)
    old_names = {new: old for old, new in renamed.items()}
    aligned = rename_nodes(before, renamed)
    changes = (
        compare_nodes(aligned[node.name], node, old_names.get(node.name))
        for node in after
        if node.name in aligned
    )
    return GraphDiff(
        added=tuple(name for name in after.nodes if name not in aligned),
        removed=tuple(name for name in aligned.nodes if name not in after),
        changed=tuple(filter(None, changes)),
        renamed=renamed,
        functions=functions,
    )


def rename_nodes(graph: Graph, names: Mapping[str, str]) -> Graph:
    if not names:
        return graph

    def tensors(refs: tuple[TensorRef, ...]) -> tuple[TensorRef, ...]:
        return tuple(TensorRef(names.get(node, node), port) for node, port in refs)

    def nodes(old: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(names.get(name, name) for name in old)

    moved = (
        node.replace(
            name=names.get(node.name, node.name),
            inputs=tensors(node.inputs),
            controls=nodes(node.controls),
        )
        for node in graph
    )
    return graph.replace(
        nodes={node.name: node for node in moved},
        outputs=tensors(graph.outputs),
        targets=nodes(graph.targets),
    )


def compare_nodes(before: Node, after: Node, before_name: str | None = None) -> NodeChange | None:
    """How two nodes differ; None if only in spelt-out defaults or the order of controls."""
    if before is after or before == after:
        return None
    change = NodeChange(
        after.name,
        before_name or before.name,
        op=_difference("op", before.op, after.op),
        attrs=tuple(_attr_differences(before, after)),
        inputs=tuple(_input_differences(before, after)),
        device=_difference("device", before.device or None, after.device or None),
    )
    return change if change.op or change.attrs or change.inputs or change.device else None


def _difference(name: str, before: str | None, after: str | None) -> FieldChange | None:
    return None if before == after else FieldChange(name, before, after)


def _attr_differences(before: Node, after: Node) -> Iterator[FieldChange]:
    for name in sorted({*before.attrs, *after.attrs}):
        old, new = before.get(name), after.get(name)
        if old != new and not (old != old and new != new):  # NaN differs from itself.
            texts = (None if v is None else format_attr(v, _VALUES_SHOWN) for v in (old, new))
            yield FieldChange(name, *texts)


def _input_differences(before: Node, after: Node) -> Iterator[FieldChange]:
    if before.inputs != after.inputs:
        ports = input_ports(max(after, before, key=lambda node: len(node.inputs)))
        for port, old, new in itertools.zip_longest(ports, before.inputs, after.inputs):
            if old != new:
                yield FieldChange(port.label, old and old.short, new and new.short)
    for name in before.controls:
        if name not in after.controls:
            yield FieldChange("control input", name, None)
    for name in after.controls:
        if name not in before.controls:
            yield FieldChange("control input", None, name)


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
                f"{sign} {format_node(graph, graph[name], _VALUES_SHOWN)}"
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
