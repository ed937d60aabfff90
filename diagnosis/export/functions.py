"""The functions of an export: their names, and the clusters inside those that the host calls."""

import hashlib
import re
from collections.abc import Mapping

from ...formats.tensorflow.serializing import function_chunks
from ...graph import Function, Graph
from ...graph.attributes import MUST_COMPILE
from ...graph.facts import CALL_OPS
from ...graph.functions import (
    calling,
    functions_used,
    reachable_functions,
    renamed_functions,
    with_callees,
)
from ...passes import Plan, run_graph_passes
from ...runtime.executor.bodies import plan_for_bodies, running_body

_DIGEST = re.compile(r"_[0-9a-f]{12}x$")


def named_by_content(graph: Graph, function: Function) -> Function:
    """TensorFlow knows a function by its name, also across the models that one process loads."""
    digest = hashlib.blake2b(digest_size=6)
    for chunk in function_chunks(graph, function):
        digest.update(chunk)
    # The last letter keeps a loader from taking the digest for a number that it may drop.
    return function.replace(name=f"{_DIGEST.sub('', function.name)}_{digest.hexdigest()}x")


def with_changed_functions_renamed(graph: Graph, originals: Mapping[str, Function]) -> Graph:
    """Other signatures of a model still need the originals."""
    names: dict[str, str] = {}
    for name in reachable_functions(graph, graph):
        function = graph.functions[name]
        body = with_callees(function.body, names)
        if function is not originals.get(name) or body is not function.body:
            names[name] = named_by_content(graph, function.replace(body=body)).name
    return renamed_functions(graph, names) if names else graph


def with_clustered_calls(graph: Graph, plan: Plan) -> Graph:
    """The graph with the clusters that TensorFlow would form inside the functions that it calls."""
    body_plan = plan_for_bodies(plan)
    if body_plan is None or not graph.functions:
        return graph
    calls = _Calls(graph, body_plan)
    return calls.visit(graph).with_functions(calls.made)


class _Calls:
    """Makes copies, since compiled code may run the same functions."""

    def __init__(self, graph: Graph, plan: Plan) -> None:
        self._graph, self._plan = graph, plan
        self._names: dict[tuple[str, bool], str] = {}
        self.made: list[Function] = []

    def visit(self, body: Graph) -> Graph:
        callers = []
        for node in (node for node in body if not (node.cluster or node.attrs.get(MUST_COMPILE))):
            used = functions_used(self._graph, [node])
            names = {name: self._copy(name, node.op in CALL_OPS) for name in used}
            if any(old != new for old, new in names.items()):
                callers.append(calling(node, names))
        return body.edited(callers) if callers else body

    def _copy(self, name: str, is_called: bool) -> str:
        """Passes run on the body of a call, but not on those of loops and conditionals."""
        if (name, is_called) not in self._names:
            self._names[name, is_called] = name
            body = self._clustered(name) if is_called else self._graph.body(name)
            body = self.visit(body)
            if body is not self._graph.body(name):
                function = self._graph.functions[name].replace(body=body.replace(functions={}))
                self.made.append(named_by_content(self._graph, function))
                self._names[name, is_called] = self.made[-1].name
        return self._names[name, is_called]

    def _clustered(self, name: str) -> Graph:
        body = plain = self._graph.body(name)
        if self._graph.functions[name].may_be_inlined:
            *_, last = run_graph_passes(running_body(self._graph, name), self._plan)
            body = last.after
        if not body.clusters:
            return plain
        changed = (f for f in body.functions.values() if f is not self._graph.functions.get(f.name))
        self.made += changed
        return body.replace(targets=tuple(n for n in body.targets if body[n].op != "_Arg"))
