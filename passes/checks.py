"""Validates what a pass gave back."""

from ..graph import Graph, JitscopeError
from ..graph.validation import find_problems


def require_no_new_problems(name: str, before: Graph, after: Graph) -> None:
    """A pass may be handed a broken graph, but must not break one."""
    problems = find_problems(after)
    if problems and not find_problems(before):
        raise JitscopeError(f"The pass '{name}' broke the graph. {problems[0].as_error()}")
