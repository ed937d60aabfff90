"""Carries shapes through a graph until nothing changes, loops and functions included."""

from __future__ import annotations

import contextlib
import functools
import heapq
import itertools
from collections.abc import Hashable, Iterable, Mapping, Sequence

from ...graph import Builder, Graph, Node, TensorRef
from ...graph.facts import MERGE_OPS, NEXT_ITERATION_OPS, SWITCH_OPS, WHILE_OPS
from ...graph.functions import Callee, callees, runs_functions
from ...ops import AbstractValue
from ..invariance import is_loop_invariant
from .containers import STACK_PUSH_OPS
from .knowledge import UNKNOWN, Container, fingerprint, join, likeness
from .nodes import (
    FAULTS,
    chosen_branch,
    declared_outputs,
    infer_node,
    merged_outputs,
    with_declared,
)

MAX_CALL_DEPTH = 64
"""Calls nested deeper give what their nodes declare, which keeps Python's stack short."""


def infer_shapes(graph: Graph, inputs: Mapping[str, AbstractValue] = {}) -> Shapes:
    """What is known of every tensor, given what `inputs` says of some, by node or tensor name.

    A fault in the graph is never an error here: what depends on it is unknown.
    """
    shapes = Shapes(graph)
    for name, known in inputs.items():
        shapes.assume(TensorRef(name) if name in graph else TensorRef.parse(name), known)
    return shapes._solve()


class Shapes:
    """What is known of a graph's tensors, and of those that a rewrite adds to it."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._outputs: dict[str, Sequence[AbstractValue]] = {}
        self._assumed: dict[str, dict[int, AbstractValue]] = {}
        self._dead: set[str | TensorRef] = set()
        """The nodes, and the outputs of a Switch, that a known predicate keeps from running."""
        self._calls: dict[tuple[str, str], Shapes] = {}
        self._callers: tuple[str, ...] = ()
        self._bodies: dict[Hashable, Shapes] = {}
        """Shared with all callees: a body is worked out once for each set of arguments."""
        self._built: dict[str, Node] = {}
        self._followed = 0
        self._alike: dict[Hashable, Sequence[AbstractValue]] = {}
        """Most nodes of a large graph give what another does, and they share one copy."""

    def __getitem__(self, ref: TensorRef) -> AbstractValue:
        outputs = self.outputs(ref.node)
        return outputs[ref.port] if ref.port < len(outputs) else UNKNOWN

    def outputs(self, name: str) -> Sequence[AbstractValue]:
        if self._followed < len(self._built):
            count, self._followed = len(self._built) - self._followed, len(self._built)
            for node in reversed(list(itertools.islice(reversed(self._built.values()), count))):
                self.add(node)
        return self._outputs.get(name, ())

    def call(self, node: str, function: str) -> Shapes:
        """A function's body as this node runs it. A loop's holds for every iteration."""
        body = self._calls.get((node, function))
        return infer_shapes(self.graph.body(function)) if body is None else body

    def add(self, node: Node) -> Sequence[AbstractValue]:
        """Works out a new or replaced node's outputs from what is known of its inputs."""
        if node.op in MERGE_OPS:
            outputs = merged_outputs(node, [self[ref] for ref in self._arrivals(node)])
        elif runs_functions(self.graph, node):
            outputs = self._call_outputs(node, [self[ref] for ref in node.inputs])
        else:
            outputs = infer_node(self.graph, node, [self[ref] for ref in node.inputs])
        self._store(node.name, outputs)
        return outputs

    def assume(self, ref: TensorRef, known: AbstractValue) -> None:
        """Takes this for a tensor, whatever its node's rule says. Nodes added later see it."""
        self._assumed.setdefault(ref.node, {})[ref.port] = known
        self._store(ref.node, list(self.outputs(ref.node)))

    def follow(self, build: Builder) -> Shapes:
        """Adds, from now on, every node that the builder makes."""
        self._built, self._followed = build.nodes, 0
        return self

    def _store(self, name: str, outputs: list[AbstractValue]) -> None:
        for port, known in self._assumed.get(name, {}).items():
            outputs += [UNKNOWN] * (port + 1 - len(outputs))
            outputs[port] = known
        self._outputs[name] = self._alike.setdefault(tuple(map(likeness, outputs)), tuple(outputs))

    def _solve(self) -> Shapes:
        """Visits nodes in order, and goes back only to those whose inputs changed."""
        order = self.graph.order
        position = {node.name: index for index, node in enumerate(order)}
        self._dead.update(node.name for node in order if node.op in NEXT_ITERATION_OPS)
        for newest in range(len(order)):
            again, waiting = [newest], {newest}
            while again:
                index = heapq.heappop(again)
                waiting.remove(index)
                for name in self._visit(order[index]):
                    place = position.get(name, len(order))
                    if place <= newest and place not in waiting:
                        waiting.add(place)
                        heapq.heappush(again, place)
        for node in self.graph:
            if node.name not in position:
                self._store(node.name, declared_outputs(self.graph, node))
        self._alike.clear()
        return self

    def _visit(self, node: Node) -> Iterable[str]:
        """Works out one node. Returns those whose inputs it may have changed."""
        before = self._outputs.get(node.name)
        state = None if before is None else self._state(node)
        self.add(node)
        if before is not None and node.op in MERGE_OPS and self._closes_loop(node):
            # Knowledge only ever shrinks here, so that every loop settles.
            self._store(node.name, list(map(join, before, self._outputs[node.name])))
        if self._dead or node.op in SWITCH_OPS:
            self._mark_dead(node)
        # On a first visit, only a back edge can lead to a node that was already worked out.
        is_news = node.op in NEXT_ITERATION_OPS if state is None else state != self._state(node)
        changed = [node.name] if is_news else []
        if node.op in STACK_PUSH_OPS:
            changed += self._record_push(node)
        return [edge.target for name in changed for edge in self.graph.consumers(name)]

    def _state(self, node: Node) -> Hashable:
        outputs = enumerate(self._outputs[node.name])
        ports = ((fingerprint(known), node.output(port) in self._dead) for port, known in outputs)
        return node.name in self._dead, *ports

    def _closes_loop(self, merge: Node) -> bool:
        sources = (ref.node for ref in merge.inputs if ref.node in self.graph)
        return any(self.graph.is_back_edge(source, merge.name) for source in sources)

    def _is_dead(self, ref: TensorRef) -> bool:
        return ref in self._dead or ref.node in self._dead

    def _arrivals(self, merge: Node) -> list[TensorRef]:
        """A Merge that never runs still gets a shape, for the picture."""
        live = [ref for ref in merge.inputs if not self._is_dead(ref)]
        return live or [ref for ref in merge.inputs if ref.node in self._outputs]

    def _mark_dead(self, node: Node) -> None:
        if node.op in MERGE_OPS:
            is_dead = all(map(self._is_dead, node.inputs))
        else:
            is_dead = any(map(self._is_dead, node.inputs)) or not self._dead.isdisjoint(
                node.controls
            )
        self._dead.discard(node.name)
        if is_dead and node.op != "ControlTrigger":
            self._dead.add(node.name)
        if node.op in SWITCH_OPS and len(node.inputs) == 2:
            ports = [node.output(port) for port in range(len(self._outputs[node.name]))]
            taken = chosen_branch(node, self[node.inputs[1]], len(ports))
            self._dead.difference_update(ports)
            self._dead.update(ref for ref in ports if taken not in (None, ref.port))

    def _record_push(self, push: Node) -> list[str]:
        """Puts the element's shape on the stack's handle, since no edge leads to the pop."""
        handle = self[push.inputs[0]] if push.inputs else UNKNOWN
        if not isinstance(handle, Container) or handle.maker not in self._outputs:
            return []
        stack = self[TensorRef(handle.maker)]
        if not isinstance(stack, Container):
            return []
        filled = stack.holding(self[push.output()].shape)
        self.assume(TensorRef(handle.maker), filled)
        return [handle.maker] if fingerprint(filled) != fingerprint(stack) else []

    def _call_outputs(self, node: Node, inputs: list[AbstractValue]) -> list[AbstractValue]:
        declared = declared_outputs(self.graph, node)
        with contextlib.suppress(*FAULTS):
            if node.op in WHILE_OPS:
                results = self._loop_results(node, inputs)
            else:
                results = self._branch_results(node, inputs)
            return list(itertools.starmap(with_declared, zip(results, declared, strict=True)))
        return declared

    def _branch_results(self, node: Node, inputs: list[AbstractValue]) -> list[AbstractValue]:
        """A plain call has one branch."""
        called = callees(node) or [Callee(node.op, 0)]
        branches = [self._results(node, name, inputs[offset:]) for name, offset in called]
        if len(branches) > 1 and inputs:
            taken = chosen_branch(node, inputs[0], len(branches))
            if taken is not None:
                return branches[taken]
        return [functools.reduce(join, results) for results in zip(*branches, strict=True)]

    def _loop_results(self, node: Node, inputs: list[AbstractValue]) -> list[AbstractValue]:
        (cond, _), (body, _) = callees(node)
        # Forgetting a counter's first value at once saves a round at every level of nesting.
        state = list(inputs)
        for index, known in enumerate(inputs):
            if known.value is not None and not is_loop_invariant(self.graph, body, index):
                state[index] = AbstractValue(known.type)
        while True:
            results = self._results(node, body, state)
            before, state = state, list(itertools.starmap(join, zip(state, results, strict=True)))
            if list(map(fingerprint, before)) == list(map(fingerprint, state)):
                self._results(node, cond, state)
                return state

    def _results(
        self, node: Node, function: str, arguments: Sequence[AbstractValue]
    ) -> list[AbstractValue]:
        graph = self.graph.body(function)
        if function in self._callers or len(self._callers) >= MAX_CALL_DEPTH:
            return [UNKNOWN] * len(graph.outputs)
        key = (function, *map(fingerprint, arguments))
        if key not in self._bodies:
            body = Shapes(graph)
            body._callers, body._bodies = (*self._callers, function), self._bodies
            for argument in graph.arguments:
                (declared,), index = infer_node(graph, argument, []), argument.get("index", 0)
                if index < len(arguments):
                    body.assume(argument.output(), with_declared(arguments[index], declared))
            self._bodies[key] = body._solve()
        body = self._calls[node.name, function] = self._bodies[key]
        return [body[ref] for ref in graph.outputs]
