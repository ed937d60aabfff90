"""Runs a graph's control flow: frames, iterations, dead tensors and functions."""

import functools
from collections.abc import Callable, Mapping, Sequence
from types import GeneratorType, MethodType
from typing import Any, Protocol, TypeAlias

import numpy as np

from ...graph import Function, Graph, JitscopeError, Node, facts
from ...graph.cancelling import stop_if_cancelled
from ...graph.node import CONTROL
from ...ops import NodeContext
from ...ops.core.context import Value
from ...ops.core.state import Kernel, Variable
from ..results import MAX_ITERATIONS
from .activation import Activation, NodeRunner, Outputs, Routine, Values
from .bodies import running_body
from .host import Host
from .routing import ROUTERS, branch, is_true
from .schedule import Frame, Schedule, ScheduledNode, schedule

MAX_CALL_DEPTH = 2_000
CLUSTER_OP = "_XlaClusterCall"
"""The op of the node that stands for a whole cluster."""

_LIVE = np.empty(0)
"""What a live control edge carries."""

Observer: TypeAlias = Callable[[Activation, Node, Outputs | None], None]
"""Told of each node's outputs, or None if the node is dead."""
Fallback: TypeAlias = Callable[[Activation, Node, Graph, Values, bool], Routine]
"""Runs a cluster's body uncompiled. The flag is `Activation.is_unchecked`."""


class Clusters(Protocol):
    """What the executor needs in order to run graphs that hold clusters."""

    def clustered(self, function: str, body: Graph, is_called: bool) -> Graph:
        """A function's body after the graph passes, its clusters collapsed into nodes."""

    def runner(self, activation: Activation, node: Node, fallback: Fallback) -> NodeRunner:
        """The function that calls a cluster. It is asked for once, just before the first call."""


class Executor:
    """Runs graphs node by node. A dead tensor is None, and a node with a dead input is dead."""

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
        self._schedules: dict[Graph, Schedule] = {}
        self._bodies: dict[Function, Graph] = {}

    def run(self, graph: Graph, feeds: Mapping[str, Value]) -> Outputs:
        """The graph's outputs. A dead one is None."""
        routines = [self._activate(Activation(graph, feeds), ())]
        result: Any = None
        while routines:
            stop_if_cancelled()
            routine = routines[-1]
            try:
                is_failure = isinstance(result, JitscopeError)
                routines.append(routine.throw(result) if is_failure else routine.send(result))
                result = None
            except StopIteration as stop:
                routines.pop()
                result = stop.value
            except JitscopeError as error:
                routines.pop()
                if not routines:
                    raise
                result = error
        return list(result)

    def _activate(self, activation: Activation, arguments: Values) -> Routine:
        graph = activation.graph
        if activation.is_call and len(arguments) != (count := len(graph.arguments)):
            raise _call_error(activation, f"takes {count} arguments, but gets {len(arguments)}")
        if graph not in self._schedules:
            with self._host.preparing():
                self._schedules[graph] = schedule(graph)
        plan = self._schedules[graph]
        activation.arguments, activation.slots = arguments, [None] * plan.size
        yield from self._iteration(activation, plan.root)
        results = [activation.slots[slot] for slot in plan.outputs]
        if activation.is_call and any(value is None for value in results):
            raise _call_error(
                activation,
                "returns a tensor from a branch that was not taken. Join the branches with a Merge",
            )
        return results

    def _loop(self, activation: Activation, frame: Frame) -> Routine:
        """Runs a frame again and again, until no `NextIteration` has a live tensor."""
        slots = activation.slots
        for iteration in range(self._max_iterations + 1):
            stop_if_cancelled()
            activation.loops.append((frame.name, iteration))
            yield from self._iteration(activation, frame)
            activation.loops.pop()
            for source, target in frame.carries:
                slots[target], slots[source] = slots[source], None
            if all(slots[target] is None for _, target in frame.carries):
                for slot in frame.invariants:
                    slots[slot] = None
                return
        nodes = (item.node for item in frame.items if isinstance(item, ScheduledNode))
        raise self._endless(frame.name, [node.name for node in nodes if node.op == "LoopCond"])

    def _iteration(self, activation: Activation, frame: Frame) -> Routine:
        """Gives each node and each inner loop of a frame its turn."""
        slots = activation.slots
        for item in frame.items:
            if isinstance(item, Frame):
                yield self._loop(activation, item)
                continue
            outputs: Any = None
            if not [slot for slot in item.guards if slots[slot] is None]:
                item.runner = item.runner or self._runner(activation, item.node)
                outputs = item.runner(activation, item.node, self._inputs(item, slots))
            for slot in item.frees:
                slots[slot] = None
            if isinstance(outputs, GeneratorType):
                outputs = yield outputs
            if outputs is not None:
                for port, slot in item.writes.items():
                    slots[slot] = _LIVE if port == CONTROL else outputs[port]
            if self._observer:
                self._observer(activation, item.node, outputs)

    def _inputs(self, item: ScheduledNode, slots: Outputs) -> Values:
        """A live node's inputs. Only a `Merge` or a `ControlTrigger` may find one of them dead."""
        inputs: list[Any] = [slots[slot] for slot in item.reads]
        for index in item.dereferences:
            if isinstance(reference := inputs[index], Variable):
                inputs[index] = self._host.read(item.node, reference)
        return inputs

    def _runner(self, activation: Activation, node: Node) -> NodeRunner:
        if node.op in ROUTERS:
            return ROUTERS[node.op]
        if node.op == CLUSTER_OP and self._clusters:
            return self._clusters.runner(activation, node, self._uncompiled)
        if node.op in _CALLS or node.op in activation.graph.functions:
            return MethodType(_CALLS.get(node.op, Executor._call), self)
        compute = functools.partial(
            _compute, self._host.kernel(node, activation.graph, activation.is_unchecked)
        )
        if node.op != "Const":
            return compute
        constant = compute(activation, node, ())
        self._host.keep(constant)
        return lambda *_: constant

    def _endless(self, loop: str, nodes: Sequence[str]) -> JitscopeError:
        return JitscopeError(
            f"The loop '{loop}' has not ended after {self._max_iterations:,} iterations, which is "
            "the limit. Check its condition, or feed a smaller trip count.",
            nodes,
        )

    def _call(self, activation: Activation, node: Node, inputs: Values) -> Routine:
        function = node.attr("f").name if node.op in facts.CALL_OPS else node.op
        return self._activate(self._callee(activation, node, function), inputs)

    def _if(self, activation: Activation, node: Node, inputs: Values) -> Routine:
        chosen = node.attr("then_branch" if is_true(inputs[0]) else "else_branch")
        return self._activate(self._callee(activation, node, chosen.name), inputs[1:])

    def _case(self, activation: Activation, node: Node, inputs: Values) -> Routine:
        branches = node.attr("branches")
        chosen = branches[branch(node, inputs[0], len(branches))]
        return self._activate(self._callee(activation, node, chosen.name), inputs[1:])

    def _while(self, activation: Activation, node: Node, state: Values) -> Routine:
        condition, body = (
            self._callee(activation, node, node.attr(x).name) for x in ("cond", "body")
        )
        for iteration in range(self._max_iterations + 1):
            stop_if_cancelled()
            activation.loops.append((node.name, iteration))
            verdict = yield from self._activate(condition, state)
            if goes_on := is_true(verdict[0]):
                state = yield from self._activate(body, state)
            activation.loops.pop()
            if not goes_on:
                return state
        raise self._endless(node.name, [node.name])

    def _uncompiled(
        self, activation: Activation, node: Node, body: Graph, inputs: Values, is_unchecked: bool
    ) -> Routine:
        inner = Activation(
            body, {}, activation, node, activation.function, activation.depth, in_cluster=True
        )
        inner.is_unchecked = is_unchecked
        return self._activate(inner, inputs)

    def _callee(self, activation: Activation, node: Node, function: str) -> Activation:
        if activation.depth >= MAX_CALL_DEPTH:
            raise NodeContext(node).error(
                f"calls are nested {MAX_CALL_DEPTH:,} deep at the function '{function}', which is "
                "the limit. Check that its recursion ends"
            )
        body, depth = self._body(activation, node, function), activation.depth + 1
        return Activation(
            body,
            {},
            activation,
            node,
            function,
            depth,
            activation.in_cluster,
            is_call=True,
            is_unchecked=activation.is_unchecked,
        )

    def _body(self, activation: Activation, node: Node, name: str) -> Graph:
        """A function's body as it runs."""
        function = activation.graph.function(name)
        if function not in self._bodies:
            with self._host.preparing():
                self._bodies[function] = running_body(activation.graph, name)
        if self._clusters and not activation.in_cluster:
            return self._clusters.clustered(name, self._bodies[function], node.op in facts.CALL_OPS)
        return self._bodies[function]


def _call_error(callee: Activation, fault: str) -> JitscopeError:
    assert callee.call
    return NodeContext(callee.call).error(f"the function '{callee.function}' {fault}")


def _compute(kernel: Kernel, activation: Activation, node: Node, inputs: Values) -> Values:
    try:
        return kernel(inputs)
    except JitscopeError as error:
        activation.place(error)
        raise


_CALLS: dict[str, Callable[[Executor, Activation, Node, Values], Values | Routine]] = {
    **dict.fromkeys(facts.CALL_OPS, Executor._call),
    **dict.fromkeys(facts.IF_OPS, Executor._if),
    **dict.fromkeys(facts.CASE_OPS, Executor._case),
    **dict.fromkeys(facts.WHILE_OPS, Executor._while),
}
EXECUTOR_OPS = frozenset({*_CALLS, *ROUTERS, CLUSTER_OP})
"""The ops that run with no rule in `ops`."""
