"""One run of one graph, and what the executor's rules take and give."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ...graph import Graph, JitscopeError, Node
from ...ops.core.context import Value

Routine: TypeAlias = Generator["Routine", Any, Any]
"""Yields each routine that it calls, and gets its result or error. Nesting uses no Python stack."""
Values: TypeAlias = Sequence[Value]
Outputs: TypeAlias = Sequence[Value | None]
"""A node's outputs, with None for a dead tensor."""
NodeRunner: TypeAlias = Callable[["Activation", Node, Values], "Outputs | Routine | None"]
"""Gives a node's outputs, a routine that will, or None if the node is dead."""


@dataclass(eq=False, slots=True)
class Activation:
    """One run of one graph or function."""

    graph: Graph
    feeds: Mapping[str, Value] = field(default_factory=dict)
    caller: Activation | None = None
    call: Node | None = None
    """The caller's node that started it."""
    function: str | None = None
    depth: int = 0
    in_cluster: bool = False
    """Whether it is part of a cluster that runs uncompiled."""
    is_call: bool = False
    """Whether it is a function's, and not the top level's or a cluster's."""
    is_unchecked: bool = False
    """Whether it is part of a cluster that goes on after a check that XLA does not make."""
    arguments: Values = ()
    slots: list[Value | None] = field(default_factory=list)
    loops: list[tuple[str, int]] = field(default_factory=list)
    """The name and iteration of each loop that it is in now, outermost first."""

    @property
    def callers(self) -> tuple[tuple[str, str], ...]:
        """The node and the function of each call that led here, outermost first."""
        calls, inner = [], self
        while inner.caller and inner.call and inner.function:
            calls.append((inner.call.name, inner.function))
            inner = inner.caller
        return tuple(reversed(calls))

    def place(self, error: JitscopeError) -> None:
        """Names the function that holds the faulty node, and points at the top level's call."""
        if self.function is None:
            return
        error.args = (f"In function '{self.function}': {error}",)
        error.nodes = (self.callers[0][0],)
