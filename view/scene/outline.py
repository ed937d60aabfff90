"""What is in view once groups are opened or folded: items, and the links between them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from ...graph.node import CONTROL
from ..diff.union import DiffStatus, Union, Wire
from .groups import Hierarchy
from .members import Group, Member, members_of

LinkKind: TypeAlias = Literal["data", "control", "back"]


@dataclass(eq=False)
class Item:
    """A node's card, a folded group's card or an open group's box."""

    id: int
    content: Member
    parent: Item | None
    children: list[Item] = field(default_factory=list)
    chips: list[Link] = field(default_factory=list)

    @property
    def group(self) -> Group | None:
        return None if isinstance(self.content, str) else self.content

    def lineage(self) -> Iterator[Item]:
        """Itself, then the boxes around it, out to the root."""
        item: Item | None = self
        while item:
            yield item
            item = item.parent


@dataclass(eq=False)
class Link:
    """All the wires from one card to another."""

    source: Item
    target: Item
    kind: LinkKind
    wires: list[Wire]
    is_chip: bool = False

    @property
    def status(self) -> DiffStatus:
        return common_status(wire.status for wire in self.wires)


@dataclass(frozen=True, eq=False)
class Outline:
    hierarchy: Hierarchy
    items: Sequence[Item]
    """The root first, and each box before what it holds."""
    links: Sequence[Link]
    owners: Mapping[str, Item]

    def item_of(self, name: str) -> Item | None:
        """The card that shows or holds a node; None if the node is left out."""
        return self.owners.get(self.hierarchy.excerpt.card_of(name))


def common_status(statuses: Iterable[DiffStatus]) -> DiffStatus:
    distinct = set(statuses)
    return distinct.pop() if len(distinct) == 1 else ""


def outline(hierarchy: Hierarchy, opened: frozenset[Group]) -> Outline:
    items = [Item(0, hierarchy.root, None)]
    owners: dict[str, Item] = {}
    for item in items:
        if item.group in opened:
            contents = enumerate(hierarchy.children(item.group), len(items))
            item.children = [Item(index, child, item) for index, child in contents]
            items += item.children
        else:
            owners.update(dict.fromkeys(members_of(item.content), item))
    links = _links(hierarchy.excerpt.union, hierarchy.excerpt.wires, owners)
    return Outline(hierarchy, items, links, owners)


def _links(union: Union, wires: Iterable[Wire], owners: Mapping[str, Item]) -> list[Link]:
    bundles: dict[tuple[Item, Item, bool], list[Wire]] = defaultdict(list)
    for wire in wires:
        source, target = owners[wire.source], owners[wire.target]
        if source is not target:
            bundles[source, target, union.is_back_edge(wire)].append(wire)
    links = []
    for (source, target, is_back), bundle in bundles.items():
        has_data = any(wire.port != CONTROL for wire in bundle)
        kind: LinkKind = "back" if is_back else "data" if has_data else "control"
        links.append(Link(source, target, kind, bundle))
    return links
