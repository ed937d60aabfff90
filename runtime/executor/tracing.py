"""Records which node fires in which frame and iteration, for watching a loop run."""

import math
from dataclasses import dataclass

import numpy as np

from ...graph import DType, Node, Program, TensorType
from ...ops.core.context import Opaque, Value
from ...ops.core.state import Variables
from ...passes.tensorflow.prune import prune
from ..jit.signatures import describe
from ..preflight import require_runnable
from ..workloads import feeds_of
from .activation import Activation, Outputs
from .host import Host
from .interpreter import Executor

_SMALL = 8
"""Values are shown up to this many elements."""


@dataclass(frozen=True, slots=True)
class Firing:
    node: str
    op: str
    function: str | None
    """The function whose body holds the node; None at the top level."""
    frames: tuple[tuple[str, int], ...]
    """The name and iteration of each loop around it, outermost first. An `Enter` fires outside
    the loop that it leads into."""
    dead: bool
    outputs: tuple[str | None, ...]
    """Such as `i32[] = 3` or `f32[8,8]`; None for a dead tensor. Empty if the node is dead."""


@dataclass(frozen=True)
class Trace:
    firings: tuple[Firing, ...]
    complete: bool
    """False if the step had more firings than the limit."""


class _LimitReached(Exception):
    pass


def trace_step(program: Program, step: int = 0, limit: int = 2_000) -> Trace:
    """One uncompiled execution of the graph as loaded, with variables at their starting values."""
    graph = prune(program.graph).graph
    require_runnable(graph)
    firings: list[Firing] = []

    def record(activation: Activation, node: Node, outputs: Outputs | None) -> None:
        if len(firings) >= limit:
            raise _LimitReached
        shown = tuple(map(_shown, outputs or ()))
        firings.append(
            Firing(
                node.name, node.op, activation.function, _frames(activation), outputs is None, shown
            )
        )

    executor = Executor(Host(Variables(program.variables)), observer=record)
    try:
        executor.run(graph, feeds_of(program, step))
    except _LimitReached:
        return Trace(tuple(firings), complete=False)
    return Trace(tuple(firings), complete=True)


def _frames(activation: Activation | None) -> tuple[tuple[str, int], ...]:
    loops: tuple[tuple[str, int], ...] = ()
    while activation:
        loops, activation = (*activation.loops, *loops), activation.caller
    return loops


def _shown(value: Value | None) -> str | None:
    if value is None:
        return None
    if isinstance(value, Opaque):
        return type(value).__name__
    text = str(TensorType(DType.of(value.dtype), value.shape))
    return f"{text} = {describe(np.asarray(value))}" if math.prod(value.shape) <= _SMALL else text
