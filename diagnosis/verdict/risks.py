"""What could recompile, judged from the graph alone."""

from dataclasses import dataclass
from typing import Literal

from ...analysis.dependence.lineage import ancestry
from ...analysis.dependence.relation import Aspect, CallSite, Fact, is_feed, moves_by_itself
from ...analysis.shapes import infer_shapes
from ...graph import DType, Graph
from ...graph.attributes import BUCKETED, MUST_COMPILE
from ...graph.facts import CALL_OPS
from ...graph.functions import reachable_functions
from ...graph.ports import dtype_of
from ...graph.tensors import static_shape
from ...graph.wording import counted
from ...ops import Trait, has_trait
from ...passes import Plan
from ...passes.tensorflow.encapsulate import each_cluster
from ...runtime.executor.bodies import plan_for_bodies
from ...runtime.preflight import has_rule
from .findings import Finding, Verdict
from .remedies import Remedies, needs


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


def _find_risks(graph: Graph) -> list[Risk]:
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
            if graph[ref.node].get(BUCKETED):
                continue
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
    if risks:
        return risks
    # No source was found, as for a loop variable that grows, but that does not show it safe.
    doubtful = ((fact, use) for fact, use in uses.items() if can_change(fact))
    return [
        Risk("value" if operand else "shape", False, name, operand, (fact.ref.node, *inside))
        for fact, (name, operand, inside) in doubtful
        if operand or dtype_of(graph, fact.ref) is not DType.RESOURCE
    ][:1]


def risk_verdict(graph: Graph, plan: Plan, remedies: Remedies) -> Verdict:
    """On the graph after its passes. It is called safe only if nothing that it compiles varies."""
    risks = [_finding(risk, graph, remedies) for risk in _find_risks(graph)]
    if risks:
        headline = (
            f"{counted(len(risks), 'risk')} of recompiling. Give a workload for exact counts."
        )
        return Verdict(headline, tuple(sorted(risks, key=lambda risk: risk.kind != "value")))
    if caller := _compiling_caller(graph, plan):
        return Verdict(
            f"What is compiled inside '{caller}' cannot be judged from the graph alone. Give a "
            "workload.",
            (),
        )
    if not graph.clusters:
        return Verdict("Nothing in this graph is clustered, so nothing is compiled.", ())
    if any(node.get(BUCKETED) for node in graph):
        return Verdict(
            "Each size that varies is padded: a cluster compiles once for each bucket.", ()
        )
    return Verdict("No input can change a cluster's signature: each compiles once.", ())


def _compiling_caller(graph: Graph, plan: Plan) -> str | None:
    """A node on the host in whose functions TensorFlow would find more to compile."""
    for node in (n for n in graph if not n.cluster and plan_for_bodies(plan)):
        inner = [n for name in reachable_functions(graph, [node]) for n in graph.body(name)]
        is_clustered = "cluster" in plan.names and any(n.op in CALL_OPS for n in (node, *inner))
        if is_clustered or any(n.get(MUST_COMPILE) for n in inner):
            return node.name
    return None


def _finding(risk: Risk, graph: Graph, remedies: Remedies) -> Finding:
    origin, name = risk.path[0], risk.path[-1]
    consumer = remedies.original(name, graph)
    event = {
        "value": f"Each new value of '{origin}'",
        "shape": f"Each new shape of '{origin}'",
        "data": f"Each new size that the data in '{origin}' gives a tensor",
    }[risk.kind]
    if not risk.is_fed:
        event += ", which changes inside the graph,"
    why = f": {needs(consumer, name, risk.operand)}" if risk.operand else ""
    message = f"{event} can recompile {risk.cluster}{why}."
    inputs = (origin,) if risk.is_fed else ()
    remedy = remedies.pick(risk.kind, inputs, origin, consumer)
    return Finding(risk.kind, message, inputs, name, risk.path, remedy, risk.cluster)
