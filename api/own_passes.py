"""Lets users step through passes of their own."""

import inspect
from collections.abc import Callable
from typing import TypeVar

from ..graph import Graph, JitscopeError
from ..passes import Kind, Pass, PassResult, registry

OwnPass = TypeVar("OwnPass", bound=Callable[[Graph], Graph | PassResult])


def register_pass(name: str) -> Callable[[OwnPass], OwnPass]:
    """Makes a function from graph to graph a pass, which `passes` and `also` can then name.

    It may return a `PassResult`, to give its decisions. Its docstring's first line is its summary.
    """

    def register(rewrite: OwnPass) -> OwnPass:
        def run(graph: Graph, _: object) -> PassResult:
            result = rewrite(graph)
            if not isinstance(result, Graph | PassResult):
                raise JitscopeError(f"The pass '{name}' must return a Graph or a PassResult.")
            return PassResult(result) if isinstance(result, Graph) else result

        summary = (inspect.getdoc(rewrite) or "").partition("\n")[0]
        registry.register(Pass(name, Kind.GRAPH, summary, run))
        return rewrite

    return register
