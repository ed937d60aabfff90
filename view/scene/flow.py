"""How a model's own data flows through its cards and groups. Plumbing is no part of that."""

import itertools
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from ...graph.ordering import post_order
from ..dialects.base import ASIDE, Role
from .excerpt import Excerpt
from .members import Group, Member, members_of, per_group


class Flow:
    def __init__(self, excerpt: Excerpt) -> None:
        self.graph, self.dialect = excerpt.union.graph, excerpt.union.dialect
        self.roles, self.hosts = self.dialect.plumbing(self.graph)
        self.answers: dict[tuple[str, Group], Any] = {}

    @per_group
    def essence(self, child: Member) -> Sequence[str]:
        """Its cards that have no side role."""
        return list(itertools.filterfalse(self.roles.__contains__, members_of(child)))

    def role(self, child: Member) -> Role | None:
        """The commonest role inside, if everything there has one."""
        if not all(name in self.roles for name in members_of(child)):
            return None
        roles = Counter([self.roles[name] for name in members_of(child)])
        return "inputs" if roles["inputs"] else roles.most_common(1)[0][0]

    @per_group
    def products(self, child: Member) -> int:
        """How many matrix products and convolutions it holds, which is where a model's work is."""
        nodes, kind_of = self.graph.nodes, self.dialect.kind_of
        ops = Counter([nodes[name].op for name in self.essence(child)])
        return sum(count for op, count in ops.items() if kind_of(op).name == "matrix")

    def reads(self, children: Sequence[Member]) -> list[Mapping[int, None]]:
        """For each of them, the indices of those whose data it reads."""
        sources = [self._sources(child) for child in children]
        read = set(itertools.chain(*sources))
        held = (read.intersection(members_of(child)) for child in children)
        index = {name: place for place, names in enumerate(held) for name in names}
        return [dict.fromkeys(index[s] for s in names if s in index) for names in sources]

    @per_group
    def _sources(self, child: Member) -> Sequence[str]:
        """The nodes outside it that its data comes from, back edges aside."""
        nodes, roles, inside = self.graph.nodes, self.roles, set(members_of(child))
        return [
            source
            for name in members_of(child)
            if roles.get(name) not in ASIDE
            for source, _ in nodes[name].inputs
            if source not in inside and source in nodes and roles.get(source) not in ASIDE
            if not self.dialect.is_back_edge(nodes[source], nodes[name])
        ]

    def in_order(self, children: Sequence[Member], depth_first: bool = False) -> list[Member]:
        """Each after those that it reads, and otherwise as they were.

        Depth first, each comes as soon after them as it can.
        """
        reads, starts = self.reads(children), list(range(len(children)))
        if depth_first:
            read = {source for sources in reads for source in sources}
            starts.sort(key=read.__contains__)
        return [children[place] for place in post_order(starts, reads.__getitem__)]

    def by_first_use(self, sources: Sequence[Member], readers: Sequence[Member]) -> list[Member]:
        owners = {name: child for child in sources for name in members_of(child)}
        read = (name for reader in readers for name in self._sources(reader))
        return list(dict.fromkeys([*(owners[name] for name in read if name in owners), *sources]))

    def is_closed(self, children: Sequence[Member]) -> bool:
        """Whether no data comes into them or leaves them, plumbing apart."""
        graph = self.graph
        inside = {name for child in children for name in members_of(child)}
        own = [name for name in inside if self.roles.get(name) not in ASIDE]
        sources = (ref.node for name in own for ref in graph.nodes[name].inputs)
        readers = (e.target for name in own for e in graph.consumers(name) if not e.is_control)
        return all(
            n in inside or self.roles.get(n) in ASIDE for n in itertools.chain(sources, readers)
        )

    @per_group
    def structure(self, child: Member) -> Hashable:
        """Equal for two that have the same ops, each fed by the same ops inside."""
        nodes = self.graph.nodes
        ops = {name: nodes[name].op for name in self.essence(child)}
        fed = [(op, *[ops.get(s) for s, _ in nodes[name].inputs]) for name, op in ops.items()]
        return frozenset(Counter(fed).items())
