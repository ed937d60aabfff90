"""What could recompile, judged from the graph alone."""

from dataclasses import dataclass
from typing import Literal

from ...analysis.dependence.lineage import ancestry
from ...analysis.dependence.relation import Aspect, CallSite, Fact, is_feed, moves_by_itself
from ...analysis.shapes import infer_shapes
from ...graph import DType, Graph
from ...graph.ports import dtype_of
from ...graph.tensors import static_shape
from ...ops import Trait, has_trait
from ...passes.tensorflow.encapsulate import each_cluster
from ...runtime.preflight import has_rule


@dataclass(frozen=True)
class Risk:
    kind: Literal["value", "shape", "data"]
    is_fed: bool
    """Whether it starts at a placeholder, and not at a loop variable, a random op or a queue."""
    cluster: str
    operand: str
    """The operand that must be constant; empty if the cluster needs only a shape."""
    path: tuple[str, ...]


def _comes_from_outside(fact: Fact) -> bool:
    """Whether it comes from a queue, a dataset, Python or a custom op, and so is anything."""
    node, graph = fact.node, fact.site.graph
    if node.function_names or has_rule(graph, node):
        return False
    is_opaque = node.facts is None or node.facts.is_stateful
    return is_opaque and dtype_of(graph, fact.ref) not in (DType.RESOURCE, DType.VARIANT)


def find_risks(graph: Graph) -> list[Risk]:
    """Each source that can change a signature, named with the cluster that is nearest to it."""
    top, shapes = CallSite(graph), infer_shapes(graph)

    def can_change(fact: Fact) -> bool:
        known = shapes[fact.ref]
        fixed = known.value if fact.aspect is Aspect.VALUE else static_shape(known.shape)
        return fact.site is not top or fixed is None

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
    found = ancestry(uses, can_change)
    movers = (fact for fact in found if fact.aspect is Aspect.VALUE and moves_by_itself(fact))
    risks = []
    for source in dict.fromkeys(
        (*filter(is_feed, found), *movers, *filter(_comes_from_outside, found))
    ):
        path = found[source].path[::-1]
        name, operand, inside = uses[path[-1]]
        kind: Literal["value", "shape", "data"] = (
            "value" if source.aspect is Aspect.VALUE else "shape"
        )
        if kind == "value" and any(has_trait(fact.node.op, Trait.SIZED_BY_DATA) for fact in path):
            kind = "data"
        names = (*(fact.ref.node for fact in path), *inside)
        risks.append(Risk(kind, is_feed(source), name, operand, names))
    return risks
