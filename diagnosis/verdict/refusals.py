"""The verdict on a graph that TensorFlow refuses."""

from collections.abc import Iterable, Sequence

from ...analysis.frames import infer_frames
from ...analysis.obstacles import Obstacle
from ...graph import Graph, Program
from ...graph.facts import PLACEHOLDER_OPS
from ...graph.paths import ancestors, shortest_path
from ...graph.wording import counted
from ...passes.tensorflow.prune import prune
from . import advice
from .findings import Advice, Finding, Verdict

_COPY = "no-kernel", "Identity"


def crossing_verdict(program: Program) -> Verdict | None:
    if not any(infer_frames(body).crossings for body in program.graph.all_bodies()):
        return None
    graph = prune(program.graph).graph  # A crossing that no fetch needs does no harm.
    findings = tuple(
        Finding(
            "frame",
            f"{crossing.message} {crossing.advice}",
            _placeholders(graph, crossing.path[:1]),
            crossing.consumer,
            crossing.path,
            advice.RETURN_FROM_LOOP,
        )
        for body in graph.all_bodies()
        for crossing in infer_frames(body).crossings
    )
    headline = "TensorFlow refuses this graph: a value crosses loop frames."
    return Verdict(headline, findings, compiles=False) if findings else None


def obstacle_verdict(obstacles: Sequence[Obstacle], program: Program) -> Verdict:
    is_crossed = any(item.kind == "border" for item in obstacles)  # Its copies add nothing.
    own = (x for x in obstacles if not (is_crossed and (x.kind, x.node.op) == _COPY))
    distinct = {obstacle.message: obstacle for obstacle in own}.values()
    findings = tuple(_finding(obstacle, program) for obstacle in distinct)
    headline = f"XLA cannot compile this graph: {counted(len(findings), 'obstacle')}."
    return Verdict(headline, findings, compiles=False)


def _finding(obstacle: Obstacle, program: Program) -> Finding:
    graph, node = program.graph, obstacle.node
    path = obstacle.path or (node.name,)
    is_input = path[0] in graph and graph[path[0]].op in PLACEHOLDER_OPS
    inputs: tuple[str, ...] = path[:1] if is_input else ()
    if obstacle.kind == "branch-shape" and node.name in graph:
        inputs = _placeholders(graph, [graph[node.name].inputs[0].node])
        path = tuple(shortest_path(graph, inputs[0], node.name)) if inputs else path
    return Finding(
        "shape" if obstacle.kind == "branch-shape" else obstacle.kind,
        obstacle.message,
        tuple(program.labels.get(name, name) for name in inputs),
        node.name,
        path,
        Advice(obstacle.cure),
        source=node.origin.source,
    )


def _placeholders(graph: Graph, names: Iterable[str]) -> tuple[str, ...]:
    behind = ancestors(graph, names)
    return tuple(node.name for node in graph.nodes_with_op(*PLACEHOLDER_OPS) if node.name in behind)
