"""Puts the outcome of auto-clustering into words."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ....graph import Graph, Node
from ....graph.wording import counted
from ...base import Decision
from .contraction import Hindrance, PartialCluster

_MAX_SMALL_GROUPS = 100
_HINDRANCES = {
    Hindrance.DEADNESS: "they do not always run together (live when: {}; against: {})",
    Hindrance.SCOPE: "they have different values of _XlaInternalScope",
    Hindrance.SIZE: "together they have more nodes than max_cluster_size",
    Hindrance.VARIABLES: "a cluster could not read a variable after writing one",
    Hindrance.CYCLE: "another path between them leaves both, so one cluster would feed itself",
}


def describe_cluster(name: str, members: Sequence[Node], kept_because: str) -> Decision:
    reason = f"compiles {counted(len(members), 'node')} as one ({_census(members)}): {kept_because}"
    return Decision(name, reason, applied=True, read=_names(members))


def describe_small_groups(
    groups: Sequence[tuple[int, Sequence[Node]]], minimum: int
) -> Iterator[Decision]:
    """The decisions on groups, each given with its size, nearest to a cluster first."""
    ranked = sorted(groups, key=lambda group: -group[0])
    for size, members in ranked[:_MAX_SMALL_GROUPS]:
        subject = next((node for node in members if node.op != "Const"), members[0])
        reason = (
            f"stays on the host: its group has {counted(size, 'op')} besides Const and Identity, "
            f"and a cluster needs {minimum}"
        )
        yield Decision(subject.name, reason, read=_names(members))
    if rest := ranked[_MAX_SMALL_GROUPS:]:
        nodes = [node for _, members in rest for node in members]
        yield Decision(counted(len(rest), "more group"), "too small as well", read=_names(nodes))


def describe_refusals(graph: Graph, refusals: Mapping[str, str]) -> Iterator[Decision]:
    """One decision for all nodes that are left out for one reason."""
    alike: dict[str, list[Node]] = defaultdict(list)
    for name, why in refusals.items():
        alike[why].append(graph[name])
    for why, (first, *others) in alike.items():
        company = f", like {len(others):,} more ({_census(others)})" if others else ""
        reason = f"stays on the host{company}: {why}"
        yield Decision(first.name, reason, read=_names([first, *others]))


def describe_boundaries(
    graph: Graph,
    groups: Mapping[str, PartialCluster],
    names: Mapping[PartialCluster, str],
    max_size: int,
) -> Iterator[Decision]:
    """Why each cluster was not joined to its neighbours: other clusters, and host candidates."""
    edges: dict[tuple[str | None, str | None, Hindrance], list[tuple[str, str]]] = defaultdict(list)
    for name, target in groups.items():
        for producer in graph[name].sources:
            source = groups.get(producer, target)
            if source is not target and (source in names or target in names):
                hindrance = source.hindrance_to(target, max_size) or Hindrance.CYCLE
                edges[names.get(source), names.get(target), hindrance].append((producer, name))
    for (feeding, fed, hindrance), pairs in edges.items():
        producer, consumer = pairs[0]
        formulas = groups[producer].deadness, groups[consumer].deadness
        why = _HINDRANCES[hindrance].format(*(formulas[::-1] if fed else formulas))
        if fed:
            other = feeding or _first_of([producer for producer, _ in pairs])
            reason = f"is not joined to {other} before it: {why}"
        else:
            reason = f"is not joined to {_first_of([name for _, name in pairs])} after it: {why}"
        ends = tuple(dict.fromkeys(name for pair in pairs for name in pair))
        yield Decision(fed or str(feeding), reason, read=ends)


def _first_of(names: Sequence[str]) -> str:
    others = len(set(names)) - 1
    return f"'{names[0]}'" + (f" and {counted(others, 'other node')}" if others else "")


def _names(nodes: Sequence[Node]) -> tuple[str, ...]:
    return tuple(node.name for node in nodes)


def _census(nodes: Sequence[Node]) -> str:
    """The commonest ops, with constants last."""
    ops = sorted(Counter(node.op for node in nodes).most_common(), key=lambda op: op[0] == "Const")
    return ", ".join([f"{number:,} {op}" for op, number in ops[:4]] + ["…"] * (len(ops) > 4))
