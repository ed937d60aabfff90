"""Puts a graph's nodes in running order, frame by frame, and gives each tensor a slot.

A loop runs as one item of the frame around it, so a frame is a straight list and the executor
needs no queue. A slot is emptied after its last reader, and an empty slot is a dead tensor.
Unless someone watches each node fire, those that only hand a tensor on get no task.
"""

from __future__ import annotations

import heapq
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ..graph import Graph, JitscopeError, Node, TensorRef
from ..graph.facts import ENTER_OPS, EXIT_OPS, MERGE_OPS, NEXT_ITERATION_OPS, SWITCH_OPS
from ..graph.node import CONTROL
from ..graph.ports import input_ports, output_ports
from ..passes.analysis.frames import infer_frames

Stack: TypeAlias = tuple[str, ...]
"""Frame names, outermost first."""
Gatherer: TypeAlias = Callable[[Sequence[Any]], Sequence[Any]]

_RUN_WHEN_DEAD = MERGE_OPS | {"ControlTrigger"}
MAY_GIVE_DEAD = SWITCH_OPS | ENTER_OPS | NEXT_ITERATION_OPS
COPYING_OPS = frozenset({"Identity", "StopGradient", "Snapshot"})


@dataclass(eq=False, slots=True)
class Task:
    node: Node
    reads: tuple[int, ...]
    """The slots of the data inputs."""
    guards: tuple[int, ...]
    """The slots of the data and control inputs that may be dead, and then make the node dead."""
    writes: tuple[tuple[int, int], ...]
    """(port, slot) for each output that something reads."""
    signals: int | None
    """The slot of its control output, if something waits for it."""
    dereferences: tuple[int, ...]
    """The inputs that arrive as a reference to a variable, and are wanted as its value."""
    frees: list[int] = field(default_factory=list)
    fire: Callable[..., Any] | None = None
    """The executor's rule for it, chosen when it first fires."""
    gather: Gatherer = field(init=False)
    """Picks the data inputs out of all the slots."""

    def __post_init__(self) -> None:
        self.gather = gatherer(self.reads)


@dataclass(eq=False, slots=True)
class Frame:
    """A loop, or the top level."""

    name: str
    items: list[Task | Frame] = field(default_factory=list)
    carries: list[tuple[int, int]] = field(default_factory=list)
    """(from, to): where a `NextIteration` leaves a tensor, and where the next round reads it."""
    entries: list[int] = field(default_factory=list)
    """The slots that an `Enter` fills for the first round alone."""
    invariants: list[int] = field(default_factory=list)
    """The slots that stay filled until the loop ends."""


@dataclass(frozen=True, eq=False)
class Schedule:
    root: Frame
    size: int
    outputs: tuple[int, ...]
    given: tuple[Task, ...]
    """The constants and arguments that are in no frame. Their slots are filled beforehand."""


def schedule(graph: Graph, watched: bool) -> Schedule:
    """The graph must be sound, frames included. If it is `watched`, every node has its turn."""
    view = infer_frames(graph)
    # An `Enter` runs once, before its loop starts, so it is an item of the frame outside.
    homes = {
        node.name: view.frames(node.name)[: -1 if node.op in ENTER_OPS else None] for node in graph
    }
    slots = _Slots(graph, watched)
    frames: dict[Stack, Frame] = {(): Frame("")}
    for stack in view.stacks.values():
        frames.setdefault(stack, Frame(stack[-1]))
    tasks = {node.name: slots.task(node) for node in slots.nodes}
    sources = [] if watched else graph.nodes_with_op("Const", "_Arg")
    given = tuple(tasks.pop(node.name) for node in sources if node.name not in slots.mortal)
    for stack, units in _orders(graph, homes, view.stacks).items():
        items = (tasks.get(u) if isinstance(u, str) else frames[u] for u in units)
        frames[stack].items = [item for item in items if item]
    outputs = tuple(slots.of[slots.origin(ref)] for ref in graph.outputs)
    kept = set(outputs)
    for node in graph:
        frame = frames[view.frames(node.name)]
        if node.op in NEXT_ITERATION_OPS:
            frame.carries += slots.carried[node.name]
        elif node.op in ENTER_OPS and node.get("is_constant"):
            invariants = [slot for _, slot in slots.by_node[node.name]]
            frame.invariants += invariants
            kept.update(invariants)
        elif node.op in ENTER_OPS:
            frame.entries += (slot for _, slot in slots.by_node[node.name])
    for frame in frames.values():
        free_after_last_use(frame.items, kept)
    return Schedule(frames[()], slots.count, outputs, given)


class _Slots:
    """A slot for each tensor and control output that something reads."""

    def __init__(self, graph: Graph, watched: bool) -> None:
        self._graph = graph
        self._references = {
            node.output(index)
            for node in graph
            if node.facts and any(arg.is_ref for arg in node.facts.outputs)
            for index, port in enumerate(output_ports(node))
            if port.is_ref
        }
        self.mortal: set[str] = set()
        """The nodes that may be dead, or have a dead output."""
        self._aliases: dict[TensorRef, TensorRef] = {}
        self.nodes: list[Node] = []
        """Those that need a task."""
        for node in graph.order:
            if node.op in MAY_GIVE_DEAD or any(map(self._may_be_dead, node.sources)):
                self.mortal.add(node.name)
            if watched or not self._bypass(node):
                self.nodes.append(node)
        used = [ref for node in self.nodes for ref in (*node.inputs, *self._guards(node))]
        distinct = dict.fromkeys(map(self.origin, (*used, *graph.outputs)))
        self.of = {ref: slot for slot, ref in enumerate(distinct)}
        self.count = len(self.of)
        self.by_node: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for ref, slot in self.of.items():
            self.by_node[ref.node].append((ref.port, slot))
        self.carried: dict[str, list[tuple[int, int]]] = defaultdict(list)

    def origin(self, ref: TensorRef) -> TensorRef:
        """The tensor whose slot it shares."""
        return self._aliases.get(ref, ref)

    def _may_be_dead(self, name: str) -> bool:
        return name in self.mortal or self._graph[name].op in NEXT_ITERATION_OPS

    def _bypass(self, node: Node) -> bool:
        """Does without a node whose only effect is on the order, which is fixed by now."""
        if any(map(self._may_be_dead, node.controls)):
            return False
        if node.op in COPYING_OPS and node.inputs[0] not in self._references:
            origin = self.origin(node.inputs[0])
            self._aliases[node.output()] = self._aliases[node.output(CONTROL)] = origin
            return True
        return node.op == "NoOp"

    def _guards(self, node: Node) -> list[TensorRef]:
        if node.op in _RUN_WHEN_DEAD:
            return []
        edges = (*node.inputs, *(TensorRef(name, CONTROL) for name in node.controls))
        return [ref for ref in edges if ref.node in self.mortal]

    def task(self, node: Node) -> Task:
        writes = dict(self.by_node[node.name])
        if node.op in NEXT_ITERATION_OPS:
            for port, slot in writes.items():
                self.carried[node.name].append((self.count, slot))
                writes[port] = self.count
                self.count += 1
        signals = writes.pop(CONTROL, None)
        return Task(
            node,
            reads=tuple(self.of[self.origin(ref)] for ref in node.inputs),
            guards=tuple({self.of[self.origin(ref)] for ref in self._guards(node)}),
            writes=tuple(writes.items()),
            signals=signals,
            dereferences=tuple(
                index
                for index, ref in enumerate(node.inputs)
                if ref in self._references
                and not input_ports(node, self._graph.functions)[index].is_ref
            ),
        )


def gatherer(slots: Sequence[int]) -> Gatherer:
    """Given one index, `itemgetter` would return the bare item."""
    if len(slots) > 1:
        return operator.itemgetter(*slots)
    return operator.itemgetter(slice(slots[0], slots[0] + 1) if slots else slice(0))


Unit: TypeAlias = str | Stack
"""A node, or a whole loop."""


def _orders(
    graph: Graph, homes: Mapping[str, Stack], stacks: Mapping[str, Stack]
) -> dict[Stack, list[Unit]]:
    """Each frame's nodes and inner loops, producers first and otherwise in file order."""
    needs: dict[Stack, dict[Unit, set[Unit]]] = defaultdict(lambda: defaultdict(set))
    for node in graph:
        home = homes[node.name]
        needs[home][node.name].update(_needed(graph, node, homes))
        if node.op in ENTER_OPS:
            needs[home][stacks[node.name]].add(node.name)
    return {stack: _sorted(units) for stack, units in needs.items()}


def _needed(graph: Graph, node: Node, homes: Mapping[str, Stack]) -> Iterable[Unit]:
    """What comes from an `Enter` or a `NextIteration` is there before the round starts."""
    for name in node.sources:
        op = graph[name].op
        if op in EXIT_OPS:
            yield homes[name]
        elif op not in ENTER_OPS and op not in NEXT_ITERATION_OPS:
            yield name


def _sorted(needs: Mapping[Unit, set[Unit]]) -> list[Unit]:
    units = list(needs)
    waiting = [len(needs[unit]) for unit in units]
    followers: dict[Unit, list[int]] = defaultdict(list)
    for index, unit in enumerate(units):
        for source in needs[unit]:
            followers[source].append(index)
    ready = [index for index, count in enumerate(waiting) if not count]
    ordered = []
    while ready:
        ordered.append(units[heapq.heappop(ready)])
        for index in followers[ordered[-1]]:
            waiting[index] -= 1
            if not waiting[index]:
                heapq.heappush(ready, index)
    if len(ordered) < len(units):
        stuck = [u for u, count in zip(units, waiting, strict=True) if count and isinstance(u, str)]
        raise JitscopeError(
            f"Node '{stuck[0]}' can never run: a loop or a cluster before it waits for its own "
            "result. Give each loop its own frame name, and keep no cluster on a cycle.",
            stuck[:1],
        )
    return ordered


def free_after_last_use(items: Sequence[Task | Frame], kept: set[int]) -> None:
    """A tensor is read in one frame only, so that frame's last reader empties its slot."""
    seen: set[int] = set()
    for item in reversed(items):
        if isinstance(item, Task):
            last = {*item.reads, *item.guards} - seen - kept
            item.frees = sorted(last)
            seen |= last
