"""Pairs the nodes of two graphs that differ in name and play the same part."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping

from ..graph import Graph, Node

_NAME_BEARING_ATTRS = frozenset({"frame_name", "shared_name"})
"""The attributes that follow a node's name, as do most that start with an underscore."""


def match_renamed(before: Graph, after: Graph) -> dict[str, str]:
    """The new name of each node of `before` that `after` holds under another.

    Nodes with one name are always a pair. The rest pair up only on evidence: they compute the
    same thing from paired nodes, or they have the same op and the same place beside a pair.
    """
    matcher = _Matcher(before, after)
    if not (matcher.old and matcher.new):
        return {}
    twins = matcher.twins()
    certain = [(old[0], new[0]) for old, new in twins if len(old) == len(new) == 1]
    matcher.spread([*certain, *((name, name) for name in before.nodes if name in after)])
    for old, new in twins:
        left, right = [n for n in old if n in matcher.old], [n for n in new if n in matcher.new]
        if len(left) == len(right):
            matcher.spread(zip(left, right, strict=True))
    return matcher.renamed


class _Matcher:
    def __init__(self, before: Graph, after: Graph) -> None:
        self.before, self.after = before, after
        self.old = {name for name in before.nodes if name not in after}
        self.new = {name for name in after.nodes if name not in before}
        self.renamed: dict[str, str] = {}

    def twins(self) -> list[tuple[list[str], list[str]]]:
        """Sets of unpaired nodes, one from each graph, that all compute the same thing."""
        old, new = _by_structure(self.before, self.old), _by_structure(self.after, self.new)
        return [(names, new[key]) for key, names in old.items() if key in new]

    def spread(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Records the pairs, then those that follow from them."""
        work = deque(pair for pair in pairs if pair[0] == pair[1] or self._pair(*pair))
        while work:
            work += [pair for pair in self._beside(*work.popleft()) if self._pair(*pair)]

    def _pair(self, old: str, new: str) -> bool:
        if old not in self.old or new not in self.new or self.before[old].op != self.after[new].op:
            return False
        self.old.remove(old)
        self.new.remove(new)
        self.renamed[old] = new
        return True

    def _beside(self, old: str, new: str) -> Iterator[tuple[str, str]]:
        """The sole readers of the same output, and the producers of the same operand."""
        new_readers = _readers(self.after, new, self.new)
        for place, names in _readers(self.before, old, self.old).items():
            others = new_readers.get(place, [])
            if len(names) == len(others) == 1:
                yield names[0], others[0]
        for left, right in zip(self.before[old].inputs, self.after[new].inputs, strict=False):
            yield left.node, right.node


def _readers(graph: Graph, name: str, among: set[str]) -> Mapping[Hashable, list[str]]:
    readers: dict[Hashable, list[str]] = defaultdict(list)
    for edge in graph.consumers(name):
        if edge.target in among:
            readers[graph[edge.target].op, edge.port, edge.slot].append(edge.target)
    return readers


def _by_structure(graph: Graph, names: set[str]) -> Mapping[int, list[str]]:
    """Groups nodes by a number that stands for their op, their attributes and all they read.

    A lone constant is left out: an equal value elsewhere in the graph is no evidence.
    """
    digests: dict[str, int] = {}
    grouped = defaultdict(list)
    for node in graph.order:
        if node.name not in names:
            digests[node.name] = hash(node.name)
            continue
        operands = tuple((digests.get(ref.node), ref.port) for ref in node.inputs)
        digests[node.name] = hash((node.op, _content(node), operands))
        if node.op != "Const":
            grouped[digests[node.name]].append(node.name)
    return grouped


def _content(node: Node) -> Hashable:
    defaults = node.facts.defaults if node.facts else {}
    return frozenset(
        (name, value)
        for name, value in node.attrs.items()
        if name[:1] != "_" and name not in _NAME_BEARING_ATTRS and defaults.get(name) != value
    )
