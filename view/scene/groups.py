"""Nests cards in name scopes, frames, clusters and runs. A group is split only when it opens."""

from __future__ import annotations

import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, TypeAlias, TypeVar, cast

from ...graph.node import SourceLine
from ...graph.ordering import post_order
from ...passes import Fold
from ..caching import per_union
from ..dialects.base import Enclosure, GroupKind
from ..state import Grouping
from .excerpt import Excerpt

T = TypeVar("T")

SMALLEST_SCOPE = 3
"""A scope with fewer cards gets no box."""
MOST_CHILDREN = 120
"""A group with more is cut into runs."""
RUN_LENGTH = 48


@dataclass(frozen=True, eq=False)
class Group:
    kind: GroupKind
    key: str
    """Stays the same from pass to pass. A scope that clusters cut up has it in each piece."""
    title: str
    members: Sequence[str]
    """All the cards inside, at any depth."""
    scope: str = ""
    """The name scope that needs no further boxes inside, with its trailing slash."""
    depth: int = 0
    """How many containers it is, or is in."""
    parts: tuple[Member, ...] = ()
    """The children of a run."""
    note: str = ""
    """What sort of box it is."""
    node: str = ""
    """The node whose box it is, if any."""


Member: TypeAlias = Group | str


def _once(method: Callable[[Hierarchy, Group], T]) -> Callable[[Hierarchy, Group], T]:
    """Caching a bound method would make a cycle, and keep a forgotten hierarchy in memory."""

    @functools.wraps(method)
    def remembered(self: Hierarchy, group: Group, /) -> T:
        key = method.__name__, group
        if key not in self.answers:
            self.answers.setdefault(key, method(self, group))
        return cast("T", self.answers[key])

    return remembered


class Hierarchy:
    def __init__(self, excerpt: Excerpt, grouping: Grouping, folds: tuple[Fold, ...]) -> None:
        self.excerpt = excerpt
        self._graph, self._dialect = excerpt.union.graph, excerpt.union.dialect
        self._path = self._dialect.paths(self._graph)
        self._by_scope = grouping in ("auto", "scope")
        self._containers = _containers(excerpt, grouping, folds)
        self.root = Group("scope", "", "", excerpt.cards, self._common_scope(excerpt.cards))
        self.answers: dict[tuple[str, Group], Any] = {}

    def groups_around(self, name: str) -> list[Group]:
        """Outermost first, without the root."""
        card = self.excerpt.card_of(name)
        around = [self.root]
        while group := self._holders(around[-1]).get(card):
            around.append(group)
        return around[1:]

    @_once
    def size(self, group: Group) -> int:
        """How many nodes it holds, inlined constants included."""
        constants = self.excerpt.constants_on
        return len(group.members) + sum(constants.get(name, 0) for name in group.members)

    @_once
    def _holders(self, group: Group) -> Mapping[str, Group]:
        inner = (child for child in self.children(group) if isinstance(child, Group))
        return {name: child for child in inner for name in child.members}

    @_once
    def ops(self, group: Group) -> Counter[str]:
        nodes = self._graph.nodes
        return Counter([nodes[name].op for name in group.members])

    @_once
    def children(self, group: Group) -> Sequence[Member]:
        children = group.parts or sorted(self._split(group), key=self.place)
        if len(children) <= MOST_CHILDREN:
            return children
        if group.parts:
            return _cut(children)
        skeleton = [child for child in children if self._stays_in_frame(group, child)]
        skeleton = skeleton if len(skeleton) <= MOST_CHILDREN else []
        rest = [child for child in children if child not in skeleton]
        return [*skeleton, *(_cut(self._depth_first(rest)) if len(rest) > RUN_LENGTH else rest)]

    def place(self, child: Member) -> int:
        """Where it starts in the file."""
        return self.excerpt.place(child if isinstance(child, str) else child.members[0])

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
            has_helpers = f"{name}/" in scoped or f"{name}/" in boxes
            if self._by_scope and has_helpers and not self._stays_in_frame(group, name):
                scoped[f"{name}/"].append(name)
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
        paths = list(map(self._path, names))
        first, last = (pick(paths, default="").split("/")[:-1] for pick in (min, max))
        pairs = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(first, last, strict=False))
        return "".join(f"{part}/" for part, _ in pairs)

    def _scope_or_contents(
        self, parent: Group, scope: str, cards: list[str], boxes: list[Group]
    ) -> Sequence[Member]:
        members = cards + [name for box in boxes for name in box.members]
        if len(members) < SMALLEST_SCOPE or len(cards) + len(boxes) == 1:
            return [*cards, *boxes]
        scope = max(scope, self._common_scope(members), key=len)
        title = scope.removeprefix(parent.scope).removesuffix("/")
        return [Group("scope", scope, title, members, scope, parent.depth)]

    def _depth_first(self, children: Sequence[Member]) -> list[Member]:
        """The children, each soon after those that it reads, so that few edges cross between
        runs."""
        index = {name: i for i, child in enumerate(children) for name in members_of(child)}
        reads: list[dict[int, None]] = [{} for _ in children]
        for name, reader in index.items():
            for source in self._graph.nodes[name].sources:
                if index.get(source, reader) != reader:
                    reads[reader][index[source]] = None
        read = {source for sources in reads for source in sources}
        ends = [i for i in range(len(children)) if i not in read]
        return [children[i] for i in post_order((*ends, *range(len(children))), reads.__getitem__)]


@per_union(lambda excerpt: excerpt.union)
def hierarchy(excerpt: Excerpt, grouping: Grouping, folds: tuple[Fold, ...]) -> Hierarchy:
    return Hierarchy(excerpt, grouping, folds)


def members_of(child: Member) -> Sequence[str]:
    return (child,) if isinstance(child, str) else child.members


def _next_scope(name: str, scope: str) -> str:
    """The scope one level below `scope` that holds the name; empty if it is at that level."""
    if not name.startswith(scope):
        return "" if f"{name}/" == scope else name[: name.find("/") + 1]
    return name[: name.find("/", len(scope)) + 1]


def _cut(children: Sequence[Member]) -> list[Group]:
    """Runs of even length, and no more of them than one group can show."""
    count = min(math.ceil(len(children) / RUN_LENGTH), RUN_LENGTH)
    bounds = [len(children) * index // count for index in range(count + 1)]
    return [_run(tuple(children[start:stop])) for start, stop in itertools.pairwise(bounds)]


def _run(parts: tuple[Member, ...]) -> Group:
    first, last = (
        part.rpartition("/")[2] if isinstance(part, str) else part.title
        for part in (parts[0], parts[-1])
    )
    members = [name for part in parts for name in members_of(part)]
    return Group("run", f"run:{len(parts)}:{members[0]}", f"{first} … {last}", members, parts=parts)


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
