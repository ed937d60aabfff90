"""Rewords a step's failure in the user's terms: their node, the step, and what it was fed."""

import re
from collections.abc import Mapping

from ..analysis.obstacles import CompileError
from ..analysis.shapes import infer_shapes
from ..formats.workloads.readers import results_of
from ..formats.workloads.specs import default_spec
from ..graph import DType, Graph, JitscopeError, NDArray, Node, Program
from ..graph.paths import ancestors
from ..graph.tensors import static_shape
from ..graph.wording import joined, listed
from .executor.assuming_host import AssumedValueError, AssumingHost
from .session import Session

_NODE = re.compile(r"Node '(.+?)' \((\w+)\): (the assertion failed: )?")
_MOST_INPUTS, _MOST_VALUES = 3, 8


def reworded(
    error: JitscopeError, session: Session, step: int, feeds: Mapping[str, NDArray]
) -> JitscopeError:
    """A failure that the feeds have no part in, such as a missing kernel, stays as it is."""
    if isinstance(error, AssumedValueError):
        return AssumedValueError(f"{error}{_example(session.graph, error.nodes[0])}", error.nodes)
    is_plain = type(error) is JitscopeError and bool(error.nodes)
    is_misfit = isinstance(error, CompileError) and all(x.kind == "misfit" for x in error.obstacles)
    if (is_plain or is_misfit) and (guessed := _guessed_behind(error, session)):
        return AssumedValueError(
            f"The graph does not say what shape {guessed.op} '{guessed.name}' gives, and the one "
            f"that jitscope assumed does not fit '{error.nodes[0]}'. Feed its results."
            + _example(session.graph, guessed.name),
            [guessed.name],
        )
    if not is_plain:
        return error
    program = session.program
    own = [_own_node(program.graph, session.graph, name) for name in error.nodes]
    nodes = [node.name if node else name for node, name in zip(own, error.nodes, strict=True)]
    message = _NODE.sub(lambda match: _renamed(match, session), str(error), count=1)
    fed = _inputs_behind(program, nodes, feeds)
    return JitscopeError(f"Step {step} fails, with {fed}. {message}" if fed else message, nodes)


def _guessed_behind(error: JitscopeError, session: Session) -> Node | None:
    """A node before the failure whose shape a prediction had to make up."""
    host, graph = session.machine.host, session.graph
    if not (isinstance(host, AssumingHost) and host.assumptions):
        return None
    behind, shapes = ancestors(graph, error.nodes), infer_shapes(graph)

    def is_guessed(name: str) -> bool:
        read = {edge.port for edge in graph.consumers(name) if not edge.is_control}
        return any(static_shape(shapes[graph[name].output(n)].shape) is None for n in read)

    return next((graph[n] for n in host.assumptions if n in behind and is_guessed(n)), None)


def _example(graph: Graph, name: str) -> str:
    results = list(results_of(graph, graph[name]))[:_MOST_INPUTS] if name in graph else []
    if any(node.attr("dtype") is DType.STRING for node in results):  # None can be made up.
        keys = listed(f"0/{node.name}" for node in results)
        return f" An .npz workload does so with keys such as {keys}."
    specs = [default_spec(node) for node in results]
    return f" A made-up workload does so with {joined(specs)}." if specs else ""


def _renamed(match: re.Match[str], session: Session) -> str:
    node = _own_node(session.program.graph, session.graph, match[1])
    if node is None or node.name == match[1]:
        return match[0]
    assertion = match[3] if match[3] and node.op == match[2] else ""
    return f"Node '{node.name}' ({node.op}): {assertion}"


def _own_node(loaded: Graph, passed: Graph, name: str) -> Node | None:
    """The user's node of that name, or the one that a pass made it from.

    What is made only when a cluster or a function is called lies in that node's scope.
    """
    made = next((body[name] for body in passed.all_bodies() if name in body), None)
    parts = name.split("/")
    scopes = ("/".join(parts[:count]) for count in range(len(parts) - 1, 0, -1))
    names = (name, *(made.origin.nodes if made else ()), *scopes)
    found = (body[each] for each in names for body in loaded.all_bodies() if each in body)
    return next(found, None)


def _inputs_behind(program: Program, nodes: list[str], feeds: Mapping[str, NDArray]) -> str:
    """Integers come first, since it is they that hold indices and sizes."""
    graph = program.graph
    behind = ancestors(graph, nodes) or feeds.keys()
    names = sorted((n for n in feeds if n in behind), key=lambda n: feeds[n].dtype.kind not in "iu")
    parts = [f"'{program.labels.get(n, n)}' {_described(feeds[n])}" for n in names[:_MOST_INPUTS]]
    return joined(parts + ["others"] * (len(names) > _MOST_INPUTS))


def _described(value: NDArray) -> str:
    """A report holds this text, and promises to keep all but small values to itself."""
    if value.dtype.kind in "biu" and value.size <= _MOST_VALUES:
        return f"= {value.tolist()}"
    return f"of shape {list(value.shape)}"
