"""Says which input causes how many compilations, and what to do about it. Compiles nothing."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ... import runtime
from ...analysis.dependence.constant_operands import ValueOriginError, random_operand
from ...analysis.frames import infer_frames
from ...formats import Model, Selection, make_program
from ...graph import DType, Graph, JitscopeError, Node, Program, UnsupportedError
from ...graph.errors import BranchRankError
from ...graph.facts import PLACEHOLDER_OPS
from ...graph.paths import ancestors, shortest_path
from ...graph.wording import counted, listed
from ...ops import Trait, has_trait
from ...passes import Plan, run_graph_passes
from ...passes.tensorflow.encapsulate import Cluster, each_cluster
from ...passes.tensorflow.prune import prune
from ...passes.xla.pad_dynamic import may_be_dynamic
from ...runtime.results import Cause, Change, Policy, RunResult
from ..stages import final_graph
from . import advice
from .findings import Finding, FindingKind, Verdict
from .remedies import Remedies
from .risks import Risk, find_risks
from .tiny_calls import tiny_calls

_Reason = tuple[str, FindingKind, tuple[str, ...]]
"""A cluster, how its signature changed, and the inputs, or else the node, behind that."""


def explain(
    program: Program, plan: Plan, policy: Policy = "strict", graph: Graph | None = None
) -> Verdict:
    """The verdict on a program. `graph` is the result of its graph passes, if they have run."""
    verdict = _verdict(program, plan, policy, graph)
    nodes = (node for body in program.graph.all_bodies() for node in body)
    if verdict.findings and any(node.origin.source for node in nodes):
        located = (_with_source(finding, program.graph) for finding in verdict.findings)
        verdict = dataclasses.replace(verdict, findings=tuple(located))
    return _of_one_graph(verdict, program.caveat) if program.caveat else verdict


def _with_source(finding: Finding, graph: Graph) -> Finding:
    """The line of the op that sizes by data, or else of the last node on the path that has one."""
    names = (finding.consumer, *reversed(finding.path))
    nodes = [node for name in names if (node := _find(graph, name)) and node.origin.source]
    sizing = (n for n in nodes if finding.kind == "data" and has_trait(n.op, Trait.SIZED_BY_DATA))
    node = next(sizing, nodes[0] if nodes else None)
    return dataclasses.replace(finding, source=node.origin.source if node else None)


def _of_one_graph(verdict: Verdict, caveat: str) -> Verdict:
    """What one graph does not do is no verdict on the program."""
    if not verdict.findings:
        return dataclasses.replace(
            verdict, headline=caveat, compilations=verdict.compilations or None
        )
    return dataclasses.replace(verdict, headline=f"{caveat} In this graph: {verdict.headline}")


def _verdict(program: Program, plan: Plan, policy: Policy, graph: Graph | None) -> Verdict:
    if crossings := _crossings(program):
        return Verdict("TensorFlow refuses this graph: a value crosses loop frames.", crossings)
    if graph is None:
        graph = final_graph(program, list(run_graph_passes(program.graph, plan)))
    remedies = Remedies(program, "cluster-all" in plan.names)
    try:
        if program.workload.steps:
            result = runtime.predict(program, plan, policy, graph=graph)
            return _predicted(result, graph, remedies)
        _try_one_step(program, plan, graph)
    except (ValueOriginError, BranchRankError) as error:
        return Verdict("XLA cannot compile this graph.", (_refusal(error, remedies),))
    except UnsupportedError as error:
        if any(program.workload.steps):
            raise
        # The user gave no feeds, so report the risks rather than fail.
        return dataclasses.replace(_risks(graph, remedies), warnings=(str(error),))
    return _risks(graph, remedies)


def _risks(graph: Graph, remedies: Remedies) -> Verdict:
    risks = [_risk(risk, graph, remedies) for risk in find_risks(graph)]
    if not graph.clusters:
        return Verdict("Nothing in this graph is clustered, so nothing is compiled.", ())
    if not risks:
        return Verdict("No input can change a cluster's signature: each compiles once.", ())
    headline = f"{counted(len(risks), 'risk')} of recompiling. Give a workload for exact counts."
    return Verdict(headline, tuple(sorted(risks, key=lambda risk: risk.kind != "value")))


def _try_one_step(program: Program, plan: Plan, graph: Graph) -> None:
    """Raises the refusals that hold for any workload. Other errors may be the made-up feeds'."""
    try:
        if not graph.functions and not any(map(_may_be_refused, each_cluster(graph))):
            return
        trial = make_program(Model("", "", program.graph), Selection(steps=1))
        runtime.predict(trial, plan, graph=graph)
    except (ValueOriginError, BranchRankError):
        raise
    except JitscopeError:
        return


def _may_be_refused(cluster: Cluster) -> bool:
    """A quick look, to spare most large graphs a trial step."""
    body = cluster.body
    if any(node.attr("T") is DType.RESOURCE for node in body.arguments):
        return True  # Variables are rewritten before the checks, so there is no telling yet.
    return may_be_dynamic(body, cluster.constants) or random_operand(body) is not None


def _crossings(program: Program) -> tuple[Finding, ...]:
    if not any(infer_frames(body).crossings for body in program.graph.all_bodies()):
        return ()
    graph = prune(program.graph).graph  # A crossing that no fetch needs does no harm.
    return tuple(
        Finding(
            "frame",
            f"{crossing.message} {crossing.advice}",
            _placeholders(graph, crossing.path[:1]),
            crossing.consumer,
            crossing.path,
            advice.return_from_loop(),
        )
        for body in graph.all_bodies()
        for crossing in infer_frames(body).crossings
    )


def _placeholders(graph: Graph, names: Iterable[str]) -> tuple[str, ...]:
    behind = ancestors(graph, names)
    return tuple(node.name for node in graph.nodes_with_op(*PLACEHOLDER_OPS) if node.name in behind)


def _refusal(error: ValueOriginError | BranchRankError, remedies: Remedies) -> Finding:
    graph = remedies.program.graph
    if isinstance(error, BranchRankError):
        consumer = error.nodes[0]
        predicate = graph[consumer].inputs[0].node if consumer in graph else ""
        inputs = _placeholders(graph, [predicate])
        route = tuple(shortest_path(graph, inputs[0], consumer)) if inputs else (consumer,)
        return Finding("shape", str(error), inputs, consumer, route, advice.equal_ranks())
    path = tuple(step.node for step in error.path)
    first = error.path[0]
    is_input = first.node in graph and graph[first.node].op in PLACEHOLDER_OPS
    remedy = remedies.pick("value", first.node, _find(graph, error.consumer))
    inputs = (first.node,) if is_input else ()
    return Finding("not-constant", str(error), inputs, error.consumer, path, remedy)


def _find(graph: Graph, name: str) -> Node | None:
    """A node of the top level or, failing that, of a function, perhaps since inlined."""
    bodies = graph.all_bodies()
    parts = name.split("/")
    tails = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((body[tail] for tail in tails for body in bodies if tail in body), None)


def _original(name: str, graph: Graph, remedies: Remedies) -> Node | None:
    """The user's own node behind one that a pass made."""
    source, node = remedies.program.graph, graph.nodes.get(name)
    names = (*node.origin.nodes, name) if node and name not in source else (name,)
    return next(filter(None, (_find(source, item) for item in names)), node)


def _predicted(result: RunResult, graph: Graph, remedies: Remedies) -> Verdict:
    compiled = [item.cause for step in result.steps for item in step.compiled]
    missed = [cause for step in result.steps for cause in step.missed]
    examples: dict[_Reason, Change] = {}
    for key, change in _changes([*compiled, *missed], graph):
        examples.setdefault(key, change)
    compilations, fallbacks = (
        Counter(key for key, _ in _changes(c, graph)) for c in (compiled, missed)
    )
    findings = [
        _finding(key, change, compilations[key], fallbacks[key], graph, remedies)
        for key, change in examples.items()
    ]
    findings.sort(key=lambda finding: -((finding.compilations or 0) + finding.fallbacks))
    findings += tiny_calls(result, graph)
    repeats = sum(cause.kind != "first" for cause in compiled)
    headline = _headline(result, repeats)
    return Verdict(
        headline, tuple(findings), result.compilations, result.fallbacks, result.warnings
    )


def _changes(causes: Sequence[Cause], graph: Graph) -> Iterator[tuple[_Reason, Change]]:
    """Each distinct reason in each cause, with a change that shows it."""
    for cause in causes:
        reasons: dict[_Reason, Change] = {}
        for change in cause.changes:
            key = cause.cluster, _kind(change, graph), change.inputs
            reasons.setdefault(key if change.inputs else (*key[:2], change.path[:1]), change)
        yield from reasons.items()


def _kind(change: Change, graph: Graph) -> FindingKind:
    """A value that was read off a shape is cured as that shape is."""
    if change.data_dependent:
        return "data"
    is_size = any(graph[name].is_metadata for name in change.path if name in graph)
    return "value" if change.kind == "value" and not is_size else "shape"


def _headline(result: RunResult, repeats: int) -> str:
    total = f"{counted(result.compilations, 'compilation')} in {counted(len(result.steps), 'step')}"
    if result.fallbacks:
        return f"{total}, and {counted(result.fallbacks, 'call')} that silently run without XLA."
    if repeats:
        return f"{total}; {counted(repeats, 'recompilation')} among them."
    if not result.compilations:
        return "Nothing that runs is clustered, so nothing is compiled."
    return f"{total}. Nothing recompiles."


def _finding(
    key: _Reason,
    change: Change,
    compilations: int,
    fallbacks: int,
    graph: Graph,
    remedies: Remedies,
) -> Finding:
    cluster, kind, _ = key
    consumer = _original(change.consumer, graph, remedies)
    origin = change.path[0] if change.path else change.tensor
    who = listed(change.inputs)
    if change.movers or not who:
        inner = f"'{next(iter(change.movers), origin)}', which changes inside the graph,"
        who = f"{who}, with {inner}" if who else inner
    effects = [f"{cluster} recompile {counted(compilations, 'time')}"] if compilations else []
    if fallbacks:
        effects.append(f"{counted(fallbacks, 'call')} of {cluster} run without XLA")
    subject, why = {
        "value": (f"The value of {who}", _needs(consumer, change.consumer, change.operand)),
        "shape": (f"A shape that follows from {who}", "XLA compiles for one shape at a time"),
        "data": (f"The data in {who}", "it decides how large a tensor is"),
    }[kind]
    message = (
        f"{subject} makes {' and '.join(effects)}: {why}. "
        f"For example, {change.tensor} went from {change.before} to {change.after}."
    )
    remedy = remedies.pick(kind, next(iter(change.inputs), origin), consumer)
    where = change.inputs, change.consumer, change.path
    return Finding(kind, message, *where, remedy, cluster, compilations, fallbacks)


def _needs(consumer: Node | None, name: str, operand: str) -> str:
    who = f"{consumer.op} '{consumer.name}'" if consumer else f"'{name}'"
    return f"{who} needs its '{operand}' at compile time"


def _risk(risk: Risk, graph: Graph, remedies: Remedies) -> Finding:
    origin, name = risk.path[0], risk.path[-1]
    consumer = _original(name, graph, remedies)
    event = {
        "value": f"Each new value of '{origin}'",
        "shape": f"Each new shape of '{origin}'",
        "data": f"Each new size that the data in '{origin}' gives a tensor",
    }[risk.kind]
    if not risk.is_fed:
        event += ", which changes inside the graph,"
    why = f": {_needs(consumer, name, risk.operand)}" if risk.operand else ""
    message = f"{event} can recompile {risk.cluster}{why}."
    remedy = remedies.pick(risk.kind, origin, consumer)
    inputs = (origin,) if risk.is_fed else ()
    return Finding(risk.kind, message, inputs, name, risk.path, remedy, risk.cluster)
