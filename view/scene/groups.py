"""Nests cards in name scopes, frames, clusters and runs. A group is split only on demand.

A large graph's groups are also tidied, and gathered into blocks, so that its layers stand out.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from ...graph.node import SourceLine
from ...passes import Fold
from ..caching import per_union
from ..dialects.base import Enclosure
from ..state import Grouping
from .excerpt import Excerpt
from .flow import Flow
from .members import Group, Member, members_of, per_group
from .repeats import Likeness, in_blocks, likenesses
from .tidying import adopting_strays, without_plumbing

SMALLEST_SCOPE = 3
"""In a small graph, a scope with fewer cards gets no box."""
MOST_CHILDREN = 120
"""A group with more is cut into runs."""
RUN_LENGTH = 48
SMALL_GRAPH = 130
"""One with no more cards is drawn whole, just as it is."""
_SMALL_GROUP = 14
"""One with no more cards keeps its plumbing in view."""


class Hierarchy:
    def __init__(self, excerpt: Excerpt, grouping: Grouping, folds: tuple[Fold, ...]) -> None:
        self.excerpt = excerpt
        self._graph, self._dialect = excerpt.union.graph, excerpt.union.dialect
        self.is_large = len(excerpt.cards) > SMALL_GRAPH or self._is_mostly_plumbing()
        self._by_scope = grouping in ("auto", "scope")
        self._tidies = self.is_large and self._by_scope
        self._path = self._dialect.paths(self._graph)
        if self._tidies and self.flow.hosts:
            self._path = _beside_their_readers(self._path, self.flow.hosts)
        self._containers = _containers(excerpt, grouping, folds)
        self.root = Group("scope", "", "", excerpt.cards, self._common_scope(excerpt.cards))
        self.answers: dict[tuple[str, Group], Any] = {}

    @functools.cached_property
    def flow(self) -> Flow:
        return Flow(self.excerpt)

    def _is_mostly_plumbing(self) -> bool:
        """As the graph around a `jit_compile` function is, with a card for each variable."""
        cards = self.excerpt.cards
        return len(cards) > SMALL_GRAPH / 2 and sum(
            c in self.flow.roles for c in cards
        ) > 0.8 * len(cards)

    def groups_around(self, name: str) -> list[Group]:
        """Outermost first, without the root."""
        card = self.excerpt.card_of(name)
        around = [self.root]
        while group := self._holders(around[-1]).get(card):
            around.append(group)
        return around[1:]

    def groups_leading_to(self, key: str) -> list[Group]:
        """Those around the scope that has this key."""
        card = self.excerpt.first_card_in(key) if key.endswith("/") else None
        around = self.groups_around(card) if card else []
        keys = [group.key for group in around]
        return around[: keys.index(key)] if key in keys else []

    @per_group
    def size(self, group: Group) -> int:
        """How many nodes it holds, inlined constants included."""
        constants = self.excerpt.constants_on
        return len(group.members) + sum(constants.get(name, 0) for name in group.members)

    @per_group
    def _holders(self, group: Group) -> Mapping[str, Group]:
        inner = (child for child in self.children(group) if isinstance(child, Group))
        return {name: child for child in inner for name in child.members}

    @per_group
    def ops(self, group: Group) -> Counter[str]:
        nodes = self._graph.nodes
        return Counter([nodes[name].op for name in group.members])

    @per_group
    def children(self, group: Group) -> Sequence[Member]:
        children = group.parts or sorted(self._split(group), key=self.place)
        others: Sequence[Member] = ()
        if self._tidies and group.kind == "block":
            children = in_blocks(self.flow, group, children)
        elif self._tidies and not group.parts and len(group.members) > _SMALL_GROUP:
            children, others = without_plumbing(self.flow, group, children)
            children = self.flow.in_order(adopting_strays(self.flow, children))
            children = in_blocks(self.flow, group, children)
        return [*self._in_runs(group, children), *others]

    @per_group
    def reads(self, group: Group) -> Sequence[Mapping[int, None]]:
        """For each child, the indices of those whose data it reads."""
        return self.flow.reads(self.children(group))

    @per_group
    def likenesses(self, group: Group) -> Mapping[Group, Likeness]:
        """Which of its children are alike."""
        return likenesses(self.flow, self.children(group)) if self.is_large else {}

    def place(self, child: Member) -> int:
        """Where it starts in the file."""
        names = members_of(child)
        if self._tidies:  # Variables and shared constants stand anywhere.
            names = [next((name for name in names if name not in self.flow.roles), names[0])]
        return self.excerpt.place(names[0])

    def _in_runs(self, group: Group, children: Sequence[Member]) -> Sequence[Member]:
        if len(children) <= MOST_CHILDREN:
            return children
        if group.parts:
            return _cut(group, children)
        skeleton = [child for child in children if self._stays_in_frame(group, child)]
        skeleton = skeleton if len(skeleton) <= MOST_CHILDREN else []
        rest = [child for child in children if child not in skeleton]
        if len(rest) <= RUN_LENGTH:
            return [*skeleton, *rest]
        return [*skeleton, *_cut(group, self.flow.in_order(rest, depth_first=True))]

    def _split(self, group: Group) -> Iterator[Member]:
        scoped: dict[str, list[str]] = defaultdict(list)
        boxed: dict[Enclosure, list[str]] = defaultdict(list)
        for name in group.members:
            containers = self._containers.get(name, ())
            if len(containers) > group.depth:
                boxed[containers[group.depth]].append(name)
            elif not self._by_scope or self._stays_in_frame(group, name):
                scoped[""].append(name)
            else:
                scoped[_next_scope(self._path(name), group.scope)].append(name)

        boxes: dict[str, list[Group]] = defaultdict(list)
        for container, members in boxed.items():
            home = self._home(container, members)
            inside = self._by_scope and home.startswith(group.scope)
            scope = home if inside else group.scope
            kind, key, title, note, node = container
            box = Group(kind, key, title, members, scope, group.depth + 1, (), note, node)
            boxes[_next_scope(home, group.scope) if inside else ""].append(box)

        # An op's helpers may be named after it: `dense/kernel` and `dense/kernel/read`.
        for name in scoped.pop("", ()):
            own = f"{self._path(name)}/"
            has_helpers = own in scoped or own in boxes
            if self._by_scope and has_helpers and not self._stays_in_frame(group, name):
                scoped[own].append(name)
            else:
                yield name
        yield from boxes.pop("", ())
        for scope in {**scoped, **boxes}:
            yield from self._scope_or_contents(group, scope, scoped[scope], boxes[scope])

    def _stays_in_frame(self, group: Group, child: Member) -> bool:
        """A loop's skeleton stays in view, whatever scopes its nodes are named in."""
        if group.kind != "frame" or isinstance(child, Group):
            return False
        role = self._dialect.loop_role(self._graph, child)
        # A large loop has scores of invariants.
        return len(group.members) <= MOST_CHILDREN if role == "invariant" else bool(role)

    def _home(self, container: Enclosure, members: Sequence[str]) -> str:
        """The scope that a container is drawn in. Gradients add far-away names to a loop."""
        if container.node in self._graph:
            return self._common_scope([container.node])
        roles = ((name, self._dialect.loop_role(self._graph, name)) for name in members)
        conditions = (name for name, role in roles if role == "condition")
        own = [name for name in conditions if self._containers[name][-1] == container]
        return self._common_scope(own or members)

    def _common_scope(self, names: Sequence[str]) -> str:
        """Plumbing has no say, so a scope that wraps all the rest needs no box."""
        if self._tidies:
            names = [name for name in names if name not in self.flow.roles] or names
        paths = list(map(self._path, names))
        first, last = (pick(paths, default="").split("/")[:-1] for pick in (min, max))
        pairs = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(first, last, strict=False))
        return "".join(f"{part}/" for part, _ in pairs)

    def _scope_or_contents(
        self, parent: Group, scope: str, cards: list[str], boxes: list[Group]
    ) -> Sequence[Member]:
        members = cards + [name for box in boxes for name in box.members]
        if (len(members) < SMALLEST_SCOPE and not self._tidies) or len(cards) + len(boxes) == 1:
            return [*cards, *boxes]
        scope = max(scope, self._common_scope(members), key=len)
        title = scope.removeprefix(parent.scope).removesuffix("/")
        return [Group("scope", scope, title, members, scope, parent.depth)]


@per_union(lambda excerpt: excerpt.union)
def hierarchy(excerpt: Excerpt, grouping: Grouping, folds: tuple[Fold, ...]) -> Hierarchy:
    return Hierarchy(excerpt, grouping, folds)


def _beside_their_readers(
    path: Callable[[str], str], hosts: Mapping[str, str]
) -> Callable[[str], str]:
    """Moves a variable that is named far from the layer that uses it into that layer's scope."""
    moved = {}
    for name, host in hosts.items():
        if name.partition("/")[0] != host.partition("/")[0]:
            moved[name] = host[: host.rfind("/") + 1] + name
    return lambda name: moved.get(name) or path(name)


def _next_scope(name: str, scope: str) -> str:
    """The scope one level below `scope` that holds the name; empty if it is at that level."""
    if not name.startswith(scope):
        return "" if f"{name}/" == scope else name[: name.find("/") + 1]
    return name[: name.find("/", len(scope)) + 1]


def _cut(group: Group, children: Sequence[Member]) -> list[Group]:
    """Runs of even length, and no more of them than one group can show."""
    count = min(math.ceil(len(children) / RUN_LENGTH), RUN_LENGTH)
    bounds = [len(children) * index // count for index in range(count + 1)]
    return [group.run(children[start:stop]) for start, stop in itertools.pairwise(bounds)]


def _containers(
    excerpt: Excerpt, grouping: Grouping, folds: Sequence[Fold]
) -> Mapping[str, tuple[Enclosure, ...]]:
    """For each node that is in any, outermost first."""
    union = excerpt.union
    found = union.dialect.enclosures(union, grouping, len(excerpt.cards))
    if grouping == "source":
        lines = ((node.name, node.origin.source) for node in union.graph)
        found.update((name, (_python_function(line),)) for name, line in lines if line)
    for fold in folds:
        for name in fold.nodes:
            box = Enclosure("fold", f"fold:{fold.nodes[0]}", fold.label)
            found[name] = (*found.get(name, ()), box)
    return found


def _python_function(line: SourceLine) -> Enclosure:
    title = line.function or PurePath(line.file).name
    return Enclosure("source", f"source:{line.file}:{line.function}", title, "Python function")
