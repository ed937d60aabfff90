"""Puts a graph's nodes in running order, frame by frame, and gives each tensor a slot.

A loop runs as one item of the frame around it, so a frame is a straight list and the executor
needs no queue. A slot is emptied after its last reader, and an empty slot is a dead tensor.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from ...analysis.frames import Frames, infer_frames
from ...graph import Graph, JitscopeError, Node, TensorRef
from ...graph.facts import ENTER_OPS, EXIT_OPS, MERGE_OPS, NEXT_ITERATION_OPS
from ...graph.node import CONTROL
from ...graph.ordering import topological_order
from ...graph.ports import input_ports, is_reference
from .activation import NodeRunner

_RUN_WHEN_DEAD = MERGE_OPS | {"ControlTrigger"}
Unit: TypeAlias = str | Frames
"""A node, or a whole loop."""


@dataclass(eq=False, slots=True)
class ScheduledNode:
    node: Node
    reads: tuple[int, ...]
    """The slots of the data inputs."""
    guards: tuple[int, ...]
    """The slots of the data and control inputs that make the node dead if they are."""
    writes: dict[int, int]
    """By port, the slot of each output that something reads; `CONTROL` is a port too."""
    dereferences: tuple[int, ...]
    """The inputs that arrive as a reference to a variable, and are wanted as its value."""
    frees: tuple[int, ...] = ()
    """The slots of which it is the last reader."""
    runner: NodeRunner | None = None
    """Chosen when it first fires."""


@dataclass(eq=False, slots=True)
class Frame:
    """A loop, or the top level."""

    name: str
    items: list[ScheduledNode | Frame] = field(default_factory=list)
    carries: list[tuple[int, int]] = field(default_factory=list)
    """(from, to): where a `NextIteration` leaves a tensor, and where its `Merge` reads it."""
    invariants: list[int] = field(default_factory=list)
    """The slots that a constant `Enter` fills, and that stay filled until the loop ends."""


@dataclass(frozen=True, eq=False)
class Schedule:
    root: Frame
    size: int
    outputs: tuple[int, ...]


def schedule(graph: Graph) -> Schedule:
    """The schedule of a graph that is sound, frames included."""
    view, numbers = infer_frames(graph), itertools.count()
    slots: dict[str, dict[int, int]] = defaultdict(lambda: defaultdict(numbers.__next__))

    def slots_of(refs: Iterable[TensorRef]) -> tuple[int, ...]:
        return tuple(slots[ref.node][ref.port] for ref in refs)

    frames = {stack: Frame(stack[-1]) for stack in view.stacks.values() if stack} | {(): Frame("")}
    units: dict[Unit, ScheduledNode | Frame] = dict(frames.items())
    for node in graph:
        edges = (*node.inputs, *(TensorRef(name, CONTROL) for name in node.controls))
        guards = () if node.op in _RUN_WHEN_DEAD else slots_of(edges)
        writes, references = slots[node.name], _references(graph, node)
        units[node.name] = ScheduledNode(node, slots_of(node.inputs), guards, writes, references)
    outputs = slots_of(graph.outputs)
    for item in (item for item in units.values() if isinstance(item, ScheduledNode)):
        frame = frames[view.frames(item.node.name)]
        if item.node.op in NEXT_ITERATION_OPS:
            read, item.writes = item.writes, {port: next(numbers) for port in item.writes}
            frame.carries += ((item.writes[port], slot) for port, slot in read.items())
        elif item.node.op in ENTER_OPS and item.node.get("is_constant"):
            frame.invariants += item.writes.values()
    kept = {*outputs, *(slot for frame in frames.values() for slot in frame.invariants)}
    for stack, needs in _needs(graph).items():
        frames[stack].items = [units[unit] for unit in _ordered(needs)]
        _free_after_last_use(frames[stack].items, kept)
    return Schedule(frames[()], next(numbers), outputs)


def _references(graph: Graph, node: Node) -> tuple[int, ...]:
    found = [index for index, ref in enumerate(node.inputs) if is_reference(graph, ref)]
    return tuple(index for index in found if not input_ports(node, graph.functions)[index].is_ref)


def _needs(graph: Graph) -> dict[Frames, dict[Unit, set[Unit]]]:
    """By frame: what each of its nodes and inner loops must come after."""
    view = infer_frames(graph)
    needs: dict[Frames, dict[Unit, set[Unit]]] = defaultdict(lambda: defaultdict(set))
    for node in graph:
        # An `Enter` runs once, before its loop starts, so it is an item of the frame outside.
        stack = view.frames(node.name)
        home = needs[stack[:-1] if node.op in ENTER_OPS else stack]
        # What an `Enter` or a `NextIteration` gives is there before an iteration starts.
        home[node.name].update(
            view.frames(name) if graph[name].op in EXIT_OPS else name
            for name in node.sources
            if graph[name].op not in ENTER_OPS and graph[name].op not in NEXT_ITERATION_OPS
        )
        if node.op in ENTER_OPS:
            home[stack].add(node.name)
    return needs


def _ordered(needs: Mapping[Unit, set[Unit]]) -> list[Unit]:
    ordered = topological_order(needs)
    if len(ordered) < len(needs):
        done = set(ordered)
        stuck = next(unit for unit in needs if isinstance(unit, str) and unit not in done)
        raise JitscopeError(
            f"Node '{stuck}' can never run: a loop or a cluster before it waits for its own "
            "result. Give each loop its own frame name, and keep no cluster on a cycle.",
            [stuck],
        )
    return ordered


def _free_after_last_use(items: Sequence[ScheduledNode | Frame], kept: set[int]) -> None:
    """A tensor is read in one frame only, so that frame's last reader empties its slot."""
    seen: set[int] = set()
    for item in reversed(items):
        if isinstance(item, ScheduledNode):
            item.frees = tuple({*item.reads, *item.guards} - seen - kept)
            seen.update(item.frees)
