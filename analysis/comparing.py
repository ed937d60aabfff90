"""What differs between two versions of a node."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..graph import Node
from ..graph.ports import input_ports
from ..graph.text import format_attr

VALUES_SHOWN = 8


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
            texts = (None if v is None else format_attr(v, VALUES_SHOWN) for v in (old, new))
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
