"""What is to be drawn: a graph before and after, and what is known about it."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ...analysis.caching import per_graph
from ...graph import Graph, Node, TensorRef, TensorType
from ...graph.functions import functions_of
from ...passes import Fold, Stage
from ..diff.comparison import body_or_nothing
from ..state import Overlay

if TYPE_CHECKING:
    from ...analysis.shapes import Shapes
    from ...runtime.results import RunResult


def _declared_shapes(graph: Graph) -> Shapes:
    from ...analysis.shapes import infer_shapes  # It brings in every op's rules.

    return infer_shapes(graph)


@dataclass(frozen=True, eq=False)
class Subject:
    before: Graph
    after: Graph
    by_structure: bool = False
    """The graphs are not one pass apart, so a node may have been renamed."""
    tags: Mapping[str, str] = field(default_factory=dict)
    folds: tuple[Fold, ...] = ()
    types: Mapping[TensorRef, TensorType] = field(default_factory=dict)
    """The types in `after` that a pass knows better than `shapes` does."""
    shapes: Callable[[Graph], Shapes] = field(default_factory=lambda: per_graph(_declared_shapes))
    """Called with `before` or `after`, at every drawing, so it should remember its answers."""
    run: RunResult | None = None
    flow: Mapping[TensorRef, str | None] = field(default_factory=dict)
    """At one moment of an execution: each live tensor's value, if it is short; None if dead."""
    overlay: Overlay = ""
    """The one to show if the user has chosen none."""
    functions: tuple[str, ...] = ()
    """The bodies that were entered to get here."""

    @staticmethod
    def of(source: Graph | Stage) -> Subject:
        if isinstance(source, Graph):
            return Subject(source, source)
        result = source.result
        return Subject(
            source.before,
            source.after,
            by_structure=source.name == "diff",
            tags=result.tags,
            folds=result.folds,
            types=result.types,
            overlay="must-be-const" if source.name == "must-be-const" else "",
        )

    def replace(self, **fields: Any) -> Subject:
        return dataclasses.replace(self, **fields)

    def inside(self, functions: Sequence[str]) -> Subject:
        """The last of these bodies, or the last that exists in this stage."""
        subject = self
        for name in functions:
            if name not in subject.after.functions and name not in subject.before.functions:
                break
            subject = subject._body(name)
        return subject

    def _body(self, name: str) -> Subject:
        old_name = _counterpart(name, self.after, self.before)
        new_name = _counterpart(name, self.before, self.after)
        before, after = (
            body_or_nothing(self.before, old_name),
            body_or_nothing(self.after, new_name),
        )
        outside = {before: (self.before, old_name), after: (self.after, new_name)}

        def shapes(body: Graph) -> Shapes:
            graph, function = outside[body]
            caller = _callers(graph).get(function)
            return (
                self.shapes(graph).call(caller.name, function) if caller else _declared_shapes(body)
            )

        return self.replace(
            before=before,
            after=after,
            folds=tuple(fold for fold in self.folds if all(n in after for n in fold.nodes)),
            types={},
            shapes=per_graph(shapes),
            functions=(*self.functions, name),
        )


@per_graph
def _callers(graph: Graph) -> Mapping[str, Node]:
    """Each function's first caller."""
    nodes = reversed(list(graph))
    return {name: node for node in nodes for name in functions_of(node, graph)}


def _counterpart(function: str, graph: Graph, other: Graph) -> str:
    """What the same caller calls in the other graph: a pass that edits a body renames it."""
    caller = _callers(graph).get(function)
    if caller is None or caller.name not in other:
        return function
    ours, theirs = functions_of(caller, graph), functions_of(other[caller.name], other)
    return theirs[ours.index(function)] if len(ours) == len(theirs) else function
