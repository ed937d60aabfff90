"""Nodes, and the references and edges between them."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .attributes import CLUSTER, AttrValue, FunctionRef
from .errors import JitscopeError
from .facts import OpFacts, op_facts

CONTROL = -1
"""The port and slot of a control edge."""


class TensorRef(NamedTuple):
    """One output of a node."""

    node: str
    port: int = 0

    def __str__(self) -> str:
        return f"{self.node}:{self.port}"

    @property
    def short(self) -> str:
        """The name as a GraphDef spells it: `x` for `x:0`."""
        return str(self) if self.port else self.node

    @staticmethod
    def parse(text: str) -> TensorRef:
        node, _, port = text.rpartition(":")
        return TensorRef(node, int(port)) if node and port.isdecimal() else TensorRef(text)


class Edge(NamedTuple):
    """An edge from output `port` of `source` to input `slot` of `target`."""

    source: str
    port: int
    target: str
    slot: int

    @property
    def is_control(self) -> bool:
        return self.slot == CONTROL


class SourceLine(NamedTuple):
    file: str
    line: int
    function: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Origin(NamedTuple):
    """Where a node came from."""

    source: SourceLine | None = None
    """The line of the user's own code that made it."""
    nodes: tuple[str, ...] = ()
    """The nodes of the loaded graph or its functions that it was made from; none for such a one."""

    @staticmethod
    def of(parents: Sequence[Node]) -> Origin:
        """The origin of a node that is made from these, the most telling first."""
        source = next((node.origin.source for node in parents if node.origin.source), None)
        names = (name for node in parents for name in node.origin.nodes or (node.name,))
        return Origin(source, tuple(dict.fromkeys(names)))


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    op: str
    inputs: tuple[TensorRef, ...] = ()
    controls: tuple[str, ...] = ()
    attrs: Mapping[str, AttrValue] = field(default_factory=dict, hash=False)
    """The attributes that were set. `attr` and `get` add the op's defaults."""
    device: str = ""
    unread: bytes = field(default=b"", compare=False, repr=False)
    """The other fields of its `NodeDef`, such as its full type. An edit drops them."""
    origin: Origin = field(default=Origin(), compare=False, repr=False)

    @property
    def facts(self) -> OpFacts | None:
        return op_facts(self.op)

    @property
    def is_metadata(self) -> bool:
        """Whether it reads only its inputs' shapes, as `Shape` and `Rank` do."""
        return bool(self.facts and self.facts.is_metadata)

    @property
    def cluster(self) -> str | None:
        name = self.attrs.get(CLUSTER)
        return name if isinstance(name, str) and name else None

    @property
    def sources(self) -> list[str]:
        """The nodes behind the data inputs, then the control inputs, repeats included."""
        return [ref.node for ref in self.inputs] + list(self.controls)

    @property
    def function_names(self) -> list[str]:
        """The functions that its attributes name."""
        values = (v if isinstance(v, tuple) else (v,) for v in self.attrs.values())
        return [v.name for items in values for v in items if isinstance(v, FunctionRef)]

    def output(self, port: int = 0) -> TensorRef:
        return TensorRef(self.name, port)

    def get(self, name: str, fallback: Any = None) -> Any:
        """The attribute's value, else the op's default for it, else `fallback`."""
        value = self.attrs.get(name)
        if value is not None:
            return value
        facts = op_facts(self.op)
        return facts.defaults.get(name, fallback) if facts else fallback

    def attr(self, name: str) -> Any:
        """The value of an attribute that the op requires, or else its default."""
        value = self.get(name)
        if value is None:
            raise JitscopeError(
                f"Node '{self.name}' ({self.op}) lacks its attribute '{name}'. "
                "Export the graph again from TensorFlow.",
                [self.name],
            )
        return value

    def replace(self, **fields: Any) -> Node:
        return dataclasses.replace(self, **{"unread": b"", **fields})

    def renamed(self, names: Mapping[str, str]) -> Node:
        """The node, with these new names for itself and for what it reads."""
        if self.name not in names and names.keys().isdisjoint(self.sources):
            return self
        return self.replace(
            name=names.get(self.name, self.name),
            inputs=tuple(TensorRef(names.get(node, node), port) for node, port in self.inputs),
            controls=tuple(names.get(name, name) for name in self.controls),
        )

    def with_attrs(self, attrs: Mapping[str, AttrValue] = {}, without: Iterable[str] = ()) -> Node:
        merged = {**self.attrs, **attrs}
        for name in without:
            merged.pop(name, None)
        return Node(
            self.name, self.op, self.inputs, self.controls, merged, self.device, b"", self.origin
        )

    def with_cluster(self, cluster: str | None) -> Node:
        if cluster is None:
            return self.with_attrs(without=[CLUSTER])
        return self.with_attrs({CLUSTER: cluster})
