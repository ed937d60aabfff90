"""What is in view once groups are opened or folded: items, and the links between them."""

from __future__ import annotations

import heapq
import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from ...graph.node import CONTROL
from ..diff.union import DiffStatus, Union, Wire
from .groups import Group, Hierarchy, Member, members_of

LinkKind: TypeAlias = Literal["data", "control", "back"]

OPEN_WHOLE = 130
"""A graph with no more cards opens every group."""
OPEN_UP_TO = 60
"""A larger one opens groups while it shows no more items than this."""
MOST_ITEMS = 2500
"""The most items in view. No group opens past this many, whoever asks."""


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


def open_groups(
    hierarchy: Hierarchy, opened: Collection[str], closed: Collection[str]
) -> frozenset[Group]:
    """The groups that the user opened, and those that open by themselves and were not closed."""
    automatic = _open_while_there_is_room(hierarchy)
    chosen, work, shown = set(), [hierarchy.root], 0
    for group in work:
        chosen.add(group)
        shown += len(hierarchy.children(group))
        if shown > MOST_ITEMS:
            break
        work += (
            child
            for child in _inner_groups(hierarchy, group)
            if child.key not in closed and (child.key in opened or child in automatic)
        )
    return frozenset(chosen)


def _open_while_there_is_room(hierarchy: Hierarchy) -> set[Group]:
    """Larger groups first, and among those of about one size, the earlier."""
    root = hierarchy.root
    room = MOST_ITEMS if len(root.members) <= OPEN_WHOLE else OPEN_UP_TO
    chosen: set[Group] = set()
    arrival = itertools.count()
    waiting = [(0, next(arrival), root)]
    while waiting and room > 0:
        group = heapq.heappop(waiting)[-1]
        cost = len(hierarchy.children(group)) - 1
        if cost > room and group is not root:
            break
        room -= cost
        chosen.add(group)
        for child in _inner_groups(hierarchy, group):
            if child.kind != "fold":
                size = len(child.members).bit_length() // 2
                heapq.heappush(waiting, (-size, next(arrival), child))
    return chosen


def _inner_groups(hierarchy: Hierarchy, group: Group) -> list[Group]:
    return [child for child in hierarchy.children(group) if isinstance(child, Group)]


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
