"""Says whether a graph compiles, and which input causes how many compilations. Compiles nothing."""

import dataclasses
from collections.abc import Callable, Sequence

from ... import runtime
from ...analysis.obstacles import CompileError, depends_on_sizes
from ...analysis.shapes import infer_shapes
from ...formats import Model, Selection, make_program
from ...graph import Graph, JitscopeError, Program, UnsupportedError
from ...graph.attributes import MUST_COMPILE
from ...graph.tensors import static_shape
from ...graph.workload import Traces
from ...ops import Trait, has_trait
from ...passes import Plan, run_graph_passes
from ...passes.tensorflow.cluster_all import ClusterAllOptions
from ...passes.tensorflow.encapsulate import each_cluster
from ...runtime.executor.assuming_host import AssumedValueError, AssumingHost
from ...runtime.results import Policy, RunOptions, RunResult
from ..stages import final_graph
from .findings import Finding, Verdict
from .modes import assumed_mode, grappler_caveats
from .recompiles import headline, recompile_findings
from .refusals import crossing_verdict, obstacle_verdict
from .remedies import Remedies, find_node
from .risks import risk_verdict
from .tiny_calls import tiny_calls

_OF_SIZES = ("bounded-size", "misfit", "loop-shape")
"""The obstacles that made-up sizes may bring about."""
_UNDECIDED = "Whether XLA can compile it is not certain."


def explain(
    program: Program, plan: Plan, policy: Policy = "strict", graph: Graph | None = None
) -> Verdict:
    """The verdict on a program. `graph` is the result of its graph passes, if they have run."""
    verdict = explain_traces(Traces.of(program), plan, policy, lambda: program, [graph])
    return _of_one_graph(verdict, program.caveat) if program.caveat else verdict


def explain_traces(
    traces: Traces,
    plan: Plan,
    policy: Policy,
    general: Callable[[], Program],
    graphs: Sequence[Graph | None] = (),
) -> Verdict:
    """`general` gives one graph for all the calls, on which advice is tried."""
    first = traces.programs[0]
    if crossed := next(filter(None, map(crossing_verdict, traces.programs)), None):
        return _located(crossed, first.graph)
    try:
        verdict = _verdict(Remedies(traces, plan, general), policy, graphs)
    except CompileError as error:
        verdict = obstacle_verdict(error.obstacles, first)
    sentences = verdict.headline, _UNDECIDED * (verdict.compiles is None), assumed_mode(plan)
    caveats = grappler_caveats(first.graph, plan) if verdict.compiles is not False else ()
    verdict = dataclasses.replace(
        verdict,
        headline=" ".join(filter(None, sentences)),
        warnings=(*verdict.warnings, *caveats),
        traces=traces.count,
    )
    return _located(verdict, first.graph)


def _verdict(remedies: Remedies, policy: Policy, given: Sequence[Graph | None]) -> Verdict:
    traces, plan = remedies.traces, remedies.plan
    try:
        graphs = [graph for graph in given if graph is not None] or _after_passes(traces, plan)
    except CompileError as error:
        raise _with_other_obstacles(error, traces, plan) from None
    if not traces.order:
        return _without_counts(graphs[0], remedies)
    try:
        result = _predict(traces, plan, graphs, policy)
    except UnsupportedError as error:
        if any(feeds for _, feeds in traces.steps) and not isinstance(error, AssumedValueError):
            raise
        verdict = risk_verdict(graphs[0], plan, remedies)
        cause = str(error)
        if isinstance(error, AssumedValueError):  # The warning has the inputs' long names.
            cause = f"{cause.partition('. ')[0]}. Give a workload that feeds its results."
        said = f"The compilations cannot be counted. {cause}"
        return dataclasses.replace(verdict, headline=said, warnings=(str(error),))
    if result.assumptions and not any(feeds for _, feeds in traces.steps):
        # Its inputs come from a queue or a dataset, so one step shows nothing.
        return dataclasses.replace(
            risk_verdict(graphs[0], plan, remedies), warnings=result.warnings
        )
    remedies = dataclasses.replace(remedies, result=result)
    findings = (*recompile_findings(result, graphs[0], remedies), *tiny_calls(result, graphs[0]))
    counts = result.compilations, result.fallbacks
    compiles = None if result.doubts else True
    return Verdict(headline(result, traces.count), findings, *counts, result.warnings, compiles)


def _after_passes(traces: Traces, plan: Plan) -> list[Graph]:
    return [final_graph(p, list(run_graph_passes(p.graph, plan))) for p in traces.programs]


def _predict(
    traces: Traces, plan: Plan, graphs: Sequence[Graph], policy: Policy = "strict"
) -> RunResult:
    return runtime.run_traces(traces, plan, RunOptions(policy), None, graphs, AssumingHost)


def _with_other_obstacles(error: CompileError, traces: Traces, plan: Plan) -> CompileError:
    """`cluster-all` has refused the ops with no kernel. A call of the cluster finds the rest."""
    plan = plan.with_options("cluster-all", ClusterAllOptions(refuses=False))
    try:
        traces = traces if traces.order else _made_up(traces.programs[0])
        _predict(traces, plan, _after_passes(traces, plan))
    except JitscopeError as complete:
        return complete if isinstance(complete, CompileError) else error
    return error


def _made_up(program: Program) -> Traces:
    trial = make_program(Model("", "", program.graph), Selection(steps=1))
    return Traces.of(trial.replace(initializer=program.initializer))


def _without_counts(graph: Graph, remedies: Remedies) -> Verdict:
    """With no workload, a made-up step finds the obstacles that any would meet."""
    verdict = risk_verdict(graph, remedies.plan, remedies)
    is_marked = "cluster-all" in remedies.plan.names or any(
        node.get(MUST_COMPILE) for body in graph.all_bodies() for node in body
    )
    is_intricate = any(depends_on_sizes(cluster.body) for cluster in each_cluster(graph))
    if not (is_marked or is_intricate):  # Auto-clustering takes only what XLA has kernels for.
        return dataclasses.replace(verdict, compiles=True)
    inputs = (infer_shapes(Graph.of([n]))[n.output()] for n in graph.nodes_with_op("Placeholder"))
    is_sized = all(static_shape(known.shape) is not None for known in inputs)
    try:
        result = _predict(_made_up(remedies.traces.programs[0]), remedies.plan, [graph])
    except CompileError as error:
        is_exact = is_sized and not verdict.findings
        if sure := [item for item in error.obstacles if is_exact or item.kind not in _OF_SIZES]:
            raise CompileError(sure) from None
        return dataclasses.replace(verdict, warnings=(f"With made-up inputs: {error}",))
    except JitscopeError:  # The made-up feeds may be at fault.
        return verdict
    is_sure = not result.doubts and (not verdict.findings or not is_intricate)
    return dataclasses.replace(verdict, compiles=True if is_sure else None)


def _located(verdict: Verdict, graph: Graph) -> Verdict:
    nodes = (node for body in graph.all_bodies() for node in body)
    if not (verdict.findings and any(node.origin.source for node in nodes)):
        return verdict
    findings = (x if x.source else _with_source(x, graph) for x in verdict.findings)
    return dataclasses.replace(verdict, findings=tuple(findings))


def _with_source(finding: Finding, graph: Graph) -> Finding:
    """The line of the op that sizes by data, or else the last one on the path, or just after."""
    readers = (e.target for name in finding.path if name in graph for e in graph.consumers(name))
    names = (finding.consumer, *reversed(finding.path), *readers)
    nodes = [node for name in names if (node := find_node(graph, name)) and node.origin.source]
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
