"""Runs a graph's control flow: frames, iterations, dead tensors and functions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import GeneratorType, MethodType
from typing import Any, Protocol, TypeAlias

import numpy as np

from ..graph import Function, Graph, JitscopeError, Node, facts
from ..graph.cancelling import stop_if_cancelled
from ..ops import NodeContext
from ..ops.registry import Kernel
from .activation import Activation, Firing, Routine, Values
from .bodies import running_body
from .host import Host, Value
from .iterations import Iterations, iterations
from .replay import Item, Stretch, with_stretches
from .results import MAX_ITERATIONS
from .routing import ROUTING_OPS, branch, is_true, router
from .schedule import Frame, Gatherer, Task, gatherer, schedule

MAX_CALL_DEPTH = 2_000
CLUSTER_OP = "_XlaClusterCall"
"""The op of the node that stands for a whole cluster."""

_LIVE = object()
"""What a live control edge carries."""
_EMPTY = id(None)
"""Slots are compared by `id`, since an array's `==` compares its elements."""
_ALL_EMPTY = frozenset({_EMPTY})

Observer: TypeAlias = Callable[[Activation, Node, Sequence[Value] | None], None]
"""Told of each node's outputs, or None if the node is dead."""
Fallback: TypeAlias = Callable[[Activation, Node, Graph, Values], Routine]
"""Runs a cluster's body uncompiled."""


class Clusters(Protocol):
    """What the executor needs in order to run graphs that hold clusters."""

    def clustered(self, function: str, body: Graph) -> Graph:
        """A called function's body after the graph passes, its clusters collapsed into nodes."""

    def firing(self, scope: Activation, node: Node, fallback: Fallback) -> Firing:
        """What calls a cluster. It is asked for once, just before the first call."""


@dataclass(frozen=True, eq=False)
class _Start:
    """What every activation of one graph begins with."""

    items: Sequence[Item]
    slots: list[Value]
    """With the constants in place."""
    arguments: list[tuple[int, int]]
    """(index, slot) for each argument that something reads."""
    outputs: Gatherer
    whole: Stretch | None
    """If one stretch is all there is. Its tasks are then the `items`."""


class Executor:
    def __init__(
        self,
        host: Host,
        clusters: Clusters | None = None,
        observer: Observer | None = None,
        max_iterations: int = MAX_ITERATIONS,
    ) -> None:
        self._host = host
        self._clusters = clusters
        self._observer = observer
        self._max_iterations = max_iterations
        self._starts: dict[Graph, _Start] = {}
        self._loops: dict[Frame, Iterations] = {}
        self._firings: dict[tuple[Graph, str], Firing] = {}
        """A node may have several tasks, and they share its state, such as a random op's draws."""
        self._bodies: dict[Function, Graph] = {}

    def run(self, graph: Graph, feeds: Mapping[str, Value]) -> list[Value]:
        """The graph's outputs. A dead one is None."""
        routines = [self._activate(Activation(graph, feeds), ())]
        result: Any = None
        with np.errstate(all="ignore"):
            while routines:
                stop_if_cancelled()
                try:
                    routines.append(routines[-1].send(result))
                    result = None
                except StopIteration as stop:
                    routines.pop()
                    result = stop.value
        return list(result)

    def _activate(self, scope: Activation, arguments: Values) -> Routine:
        start = self._starts.get(scope.graph) or self._prepare(scope)
        slots = scope.slots = start.slots.copy()
        scope.arguments = arguments
        if scope.is_call and len(arguments) != (count := len(scope.graph.arguments)):
            raise _call_error(scope, f"takes {count} arguments, but gets {len(arguments)}")
        for index, slot in start.arguments:
            slots[slot] = arguments[index]
        if start.whole is None or not start.whole.replay(slots):
            yield from self._round(scope, start.items)
        results = start.outputs(slots)
        if scope.is_call and _EMPTY in map(id, results):
            raise _call_error(
                scope,
                "returns a tensor from a branch that was not taken. Join the branches with a Merge",
            )
        return results

    def _prepare(self, scope: Activation) -> _Start:
        plan = schedule(scope.graph, watched=self._observer is not None)
        slots: list[Value] = [None] * plan.size
        arguments: list[tuple[int, int]] = []
        for task in plan.given:
            if task.node.op == "Const":
                value = self._constant(scope, task.node)
                for _, slot in task.writes:
                    slots[slot] = value
            elif scope.caller:
                arguments += ((task.node.attr("index"), slot) for _, slot in task.writes)
            else:
                plan.root.items.insert(0, task)  # At the top level it is fed like a placeholder.
        items = self._arranged(slots, plan.root.items)
        whole = items[0] if len(items) == 1 and isinstance(items[0], Stretch) else None
        start = _Start(
            whole.tasks if whole else items, slots, arguments, gatherer(plan.outputs), whole
        )
        self._starts[scope.graph] = start
        return start

    def _arranged(self, constants: Values, items: Sequence[Task | Frame]) -> Sequence[Item]:
        if self._observer or not self._host.computes_at_once:
            return items
        return with_stretches(items, constants, self._host)

    def _round(self, scope: Activation, items: Sequence[Item]) -> Routine:
        """Gives each item its turn. A loop spends its time here, so it makes few calls."""
        slots, observer = scope.slots, self._observer
        for task in items:
            if not isinstance(task, Task):
                if isinstance(task, Frame):
                    yield self._loop(scope, task)
                elif not task.replay(slots):
                    yield from self._round(scope, task.tasks)
                continue
            outputs: Any = None
            for slot in task.guards:
                if slots[slot] is None:
                    break
            else:
                fire = task.fire or self._bind(scope, task)
                outputs = fire(scope, task.node, task.gather(slots))
            for slot in task.frees:
                slots[slot] = None
            if type(outputs) is GeneratorType:
                outputs = yield outputs
            if outputs is not None:
                for port, slot in task.writes:
                    slots[slot] = outputs[port]
                if task.signals is not None:
                    slots[task.signals] = _LIVE
            if observer:
                observer(scope, task.node, outputs)

    def _bind(self, scope: Activation, task: Task) -> Firing:
        key = scope.graph, task.node.name
        if key not in self._firings:
            self._firings[key] = self._firing(scope, task.node)
        task.fire = self._firings[key]
        if task.dereferences:
            task.fire = functools.partial(self._on_values, task.fire, task.dereferences)
        return task.fire

    def _firing(self, scope: Activation, node: Node) -> Firing:
        if node.op == "Const":
            return _giving([self._constant(scope, node)])
        if node.op in ROUTING_OPS:
            return router(self._host, node.op)
        if node.op == CLUSTER_OP and self._clusters:
            return self._clusters.firing(scope, node, self._uncompiled)
        if node.op in _CALLS or node.op in scope.graph.functions:
            return MethodType(_CALLS.get(node.op, Executor._call), self)
        return _computing(self._host.kernel(node))

    def _on_values(
        self, fire: Firing, references: Sequence[int], scope: Activation, node: Node, inputs: Values
    ) -> Values | Routine | None:
        values = list(inputs)
        for index in references:
            if values[index] is not None:
                values[index] = self._host.read(node, values[index])
        return fire(scope, node, values)

    def _loop(self, scope: Activation, frame: Frame) -> Routine:
        slots, targets = scope.slots, [target for _, target in frame.carries]
        if frame not in self._loops:
            arrange = functools.partial(self._arranged, self._starts[scope.graph].slots)
            self._loops[frame] = iterations(frame, arrange, watched=self._observer is not None)
        plan, later, general = self._loops[frame]
        for iteration in range(self._max_iterations + 1):
            stop_if_cancelled()
            if _EMPTY in map(id, plan.needs(slots)):
                plan = general
            scope.loops.append((frame.name, iteration))
            yield from self._round(scope, plan.head)
            rest = plan.rests[plan.goes_on(self._host, slots)]
            yield from self._round(scope, rest.items)
            scope.loops.pop()
            carried = rest.carried(slots)
            for slot in rest.frees:
                slots[slot] = None
            if _ALL_EMPTY.issuperset(map(id, carried)):
                for slot in frame.invariants:
                    slots[slot] = None
                return
            for slot, value in zip(targets, carried):  # noqa: B905  The check is slow.
                slots[slot] = value
            plan = later
        tasks = (task for task in frame.items if isinstance(task, Task))
        raise self._endless(frame.name, [t.node.name for t in tasks if t.node.op == "LoopCond"])

    def _endless(self, loop: str, nodes: Sequence[str]) -> JitscopeError:
        return JitscopeError(
            f"The loop '{loop}' has not ended after {self._max_iterations:,} iterations, which is "
            "the limit. Check its condition, or feed a smaller trip count.",
            nodes,
        )

    def _constant(self, scope: Activation, node: Node) -> Value:
        (value,) = _computing(self._host.kernel(node))(scope, node, ())
        self._host.keep([value])
        return value

    def _call(self, scope: Activation, node: Node, inputs: Values) -> Routine:
        function = node.attr("f").name if node.op in facts.CALL_OPS else node.op
        return self._activate(self._callee(scope, node, function), inputs)

    def _if(self, scope: Activation, node: Node, inputs: Values) -> Routine:
        chosen = node.attr("then_branch" if is_true(self._host, inputs[0]) else "else_branch")
        return self._activate(self._callee(scope, node, chosen.name), inputs[1:])

    def _case(self, scope: Activation, node: Node, inputs: Values) -> Routine:
        branches = node.attr("branches")
        chosen = branches[branch(self._host, node, inputs[0], len(branches))]
        return self._activate(self._callee(scope, node, chosen.name), inputs[1:])

    def _while(self, scope: Activation, node: Node, state: Values) -> Routine:
        condition, body = (self._callee(scope, node, node.attr(x).name) for x in ("cond", "body"))
        for iteration in range(self._max_iterations + 1):
            stop_if_cancelled()
            scope.loops.append((node.name, iteration))
            verdict = yield from self._activate(condition, state)
            if goes_on := is_true(self._host, verdict[0]):
                state = yield from self._activate(body, state)
            scope.loops.pop()
            if not goes_on:
                return state
        raise self._endless(node.name, [node.name])

    def _uncompiled(self, scope: Activation, node: Node, body: Graph, inputs: Values) -> Routine:
        inner = Activation(body, {}, scope, node, scope.function, scope.depth, in_cluster=True)
        return self._activate(inner, inputs)

    def _callee(self, scope: Activation, node: Node, function: str) -> Activation:
        if scope.depth >= MAX_CALL_DEPTH:
            raise NodeContext(node).error(
                f"calls are nested {MAX_CALL_DEPTH:,} deep at the function '{function}', which is "
                "the limit. Check that its recursion ends"
            )
        body, depth = self._body(scope, node, function), scope.depth + 1
        return Activation(body, {}, scope, node, function, depth, scope.in_cluster, is_call=True)

    def _body(self, scope: Activation, node: Node, name: str) -> Graph:
        """TensorFlow runs its graph passes again on the body of a `PartitionedCall`.

        It does not on the bodies of `While`, `If` and `Case`, or on a function used as an op.
        """
        function = scope.graph.function(name)
        if function not in self._bodies:
            self._bodies[function] = running_body(scope.graph, name)
        if self._clusters and node.op in facts.CALL_OPS and not scope.in_cluster:
            return self._clusters.clustered(name, self._bodies[function])
        return self._bodies[function]


def _call_error(callee: Activation, fault: str) -> JitscopeError:
    assert callee.call
    return NodeContext(callee.call).error(f"the function '{callee.function}' {fault}")


def _giving(outputs: Values) -> Firing:
    return lambda scope, node, inputs: outputs


def _computing(kernel: Kernel) -> Callable[[Activation, Node, Values], Values]:
    def fire(scope: Activation, node: Node, inputs: Values) -> Values:
        try:
            return kernel(inputs)
        except JitscopeError as error:
            scope.place(error)
            raise

    return fire


_CALLS: dict[str, Callable[[Executor, Activation, Node, Values], Values | Routine]] = {
    **dict.fromkeys(facts.CALL_OPS, Executor._call),
    **dict.fromkeys(facts.IF_OPS, Executor._if),
    **dict.fromkeys(facts.CASE_OPS, Executor._case),
    **dict.fromkeys(facts.WHILE_OPS, Executor._while),
}
EXECUTOR_OPS = frozenset({*_CALLS, *ROUTING_OPS, CLUSTER_OP, "Const"})
"""The ops that run with no rule in `ops`."""
