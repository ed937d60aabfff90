"""TensorFlow's `CloneConstantsForBetterClusteringPass`.

A `Const` joins at most one cluster. Shared, it would tie its readers together, and be an argument
of all their clusters but one.
"""

import itertools
import re
from collections import Counter, defaultdict

from ...graph import Graph, Node, TensorRef
from ...graph.wording import counted
from ..base import Decision, Kind, Pass, PassResult

_SMALL = 16
"""The number of elements from which a constant is no longer copied."""
_IN_PLACE_OPS = ("InplaceUpdate", "InplaceAdd", "InplaceSub")


def clone_constants(graph: Graph) -> PassResult:
    """Gives each reader of a small, shared `Const` its own copy. The last keeps the original."""
    if writers := graph.nodes_with_op(*_IN_PLACE_OPS):
        name = writers[0].name
        reason = "changes its input in place, and a copy would miss that, so no constant is copied"
        return PassResult(graph, (Decision(name, reason, read=(name,)),))
    uses = Counter(source for node in graph for source in node.sources)
    uses.update(ref.node for ref in graph.outputs)
    sizes = {
        name: constant.size
        for name, number in uses.items()
        if number > 1 and (constant := graph.constant(TensorRef(name)))
    }
    cloner = _Cloner(graph, {name: uses[name] for name, size in sizes.items() if size < _SMALL})
    rewired = [cloner.rewire(n) for n in graph if not cloner.uses.keys().isdisjoint(n.sources)]

    decisions = [
        Decision(
            name,
            f"is copied {counted(len(copies), 'time')}, so that each reader has its own",
            applied=True,
            read=(name,),
            added=tuple(copies),
        )
        for name, copies in cloner.copies.items()
    ]
    decisions += (
        Decision(name, f"stays shared: it has {size:,} elements, not under {_SMALL}", read=(name,))
        for name, size in sizes.items()
        if size >= _SMALL
    )
    decisions = decisions or [Decision("the graph", "has no constant with several readers")]
    changed = graph.edited([*rewired, *cloner.added]) if cloner.added else graph
    return PassResult(changed, tuple(decisions))


def is_clone(node: Node) -> bool:
    return node.op == "Const" and re.search(r"/clone_\d+$", node.name) is not None


class _Cloner:
    def __init__(self, graph: Graph, uses: dict[str, int]) -> None:
        self.graph = graph
        self.uses = uses
        """How many edges still leave each small constant."""
        self.added: list[Node] = []
        self.copies: dict[str, list[str]] = defaultdict(list)
        self._numbers = itertools.count()

    def rewire(self, node: Node) -> Node:
        inputs = []
        for ref in node.inputs:
            if self.uses.get(ref.node, 1) > 1:
                self.uses[ref.node] -= 1
                ref = TensorRef(self._clone(ref.node))
            inputs.append(ref)
        # TensorFlow adds a control edge from a copy, and keeps the one from the original.
        extra = [self._clone(name) for name in node.controls if self.uses.get(name, 1) > 1]
        return node.replace(inputs=tuple(inputs), controls=(*node.controls, *extra))

    def _clone(self, name: str) -> str:
        names = (f"{name}/clone_{number}" for number in self._numbers)
        fresh = next(candidate for candidate in names if candidate not in self.graph)
        self.added.append(self.graph[name].replace(name=fresh))
        self.copies[name].append(fresh)
        return fresh


PASS = Pass(
    "clone-constants",
    Kind.GRAPH,
    "Copies each small constant that several nodes read, so that every cluster can hold its own.",
    lambda graph, _: clone_constants(graph),
)
