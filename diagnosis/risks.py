"""What could recompile, judged from the graph alone."""

from dataclasses import dataclass
from typing import Literal

from ..graph import DType, Graph
from ..graph.ports import dtype_of
from ..graph.tensors import static_shape
from ..passes.analysis.shapes import infer_shapes
from ..passes.clusters import each_cluster
from ..runtime.admission import has_rule
from ..runtime.provenance import SIZED_BY_DATA, Aspect, Fact, Scope, ancestry


@dataclass(frozen=True)
class Risk:
    kind: Literal["value", "shape", "data"]
    is_fed: bool
    """It starts at a placeholder, and not at a loop variable, a random op or a queue."""
    cluster: str
    operand: str
    """Empty if the cluster needs only a shape."""
    path: tuple[str, ...]


def _comes_from_outside(fact: Fact) -> bool:
    """From a queue, a dataset, Python or an op of someone's own, which can give anything."""
    node, graph = fact.node, fact.scope.graph
    if node.function_names or has_rule(graph, node):
        return False
    is_opaque = node.facts is None or node.facts.is_stateful
    return is_opaque and dtype_of(graph, fact.ref) not in (DType.RESOURCE, DType.VARIANT)


def find_risks(graph: Graph) -> list[Risk]:
    """One walk back from every cluster at once, so each source is named with its nearest."""
    top, shapes = Scope(graph), infer_shapes(graph)

    def can_change(fact: Fact) -> bool:
        known = shapes[fact.ref]
        fixed = known.value if fact.aspect is Aspect.VALUE else static_shape(known.shape)
        return fact.scope is not top or fixed is None

    uses: dict[Fact, tuple[str, str, tuple[str, ...]]] = {}
    for cluster in each_cluster(graph):
        for index, (ref, argument) in enumerate(
            zip(cluster.inputs, cluster.body.arguments, strict=True)
        ):
            if constant := cluster.constants.get(index):
                use = cluster.name, constant.operand, constant.path
            else:
                use = cluster.name, "", (cluster.body.consumers(argument.name)[0].target,)
            uses.setdefault(Fact(top, ref, Aspect.VALUE if constant else Aspect.SHAPE), use)
    starts = tuple(filter(can_change, uses))
    found = ancestry(starts, False, lambda fact, sources: list(filter(can_change, sources)))
    feeds = set(found.feeds)
    movers = [fact for fact in found.movers if fact.aspect is Aspect.VALUE]
    movers += filter(_comes_from_outside, found.towards)
    risks = []
    for source in filter(can_change, dict.fromkeys((*found.feeds, *movers))):
        path = found.path(source)
        name, operand, inside = uses[path[-1]]
        kind: Literal["value", "shape", "data"] = (
            "value" if source.aspect is Aspect.VALUE else "shape"
        )
        if kind == "value" and any(fact.node.op in SIZED_BY_DATA for fact in path):
            kind = "data"
        names = (*(fact.ref.node for fact in path), *inside)
        risks.append(Risk(kind, source in feeds, name, operand, names))
    return risks
