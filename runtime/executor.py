"""Runs a graph's control flow: frames, iterations, dead tensors and functions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from types import GeneratorType, MethodType
from typing import Any, Protocol, TypeAlias

import numpy as np

from ..graph import Function, Graph, JitscopeError, Node, facts
from ..graph.cancelling import stop_if_cancelled
from ..ops import NodeContext
from ..ops.registry import Kernel
from .bodies import running_body
from .host import Host, Value, read_only
from .results import MAX_ITERATIONS
from .schedule import Frame, Schedule, Task, schedule
from .size_math import remembering, size_nodes

MAX_CALL_DEPTH = 2_000
CLUSTER_OP = "_XlaClusterCall"
"""The op of the node that stands for a whole cluster."""

_LIVE = object()
"""What a live control edge carries."""

Routine: TypeAlias = Generator["Routine", Any, Any]
"""Yields each routine that it calls, and is sent the result. Nesting thus uses no Python stack."""
Values: TypeAlias = Sequence[Value]
Firing: TypeAlias = Callable[["Activation", Node, Values], "Values | Routine | None"]
"""Gives a node's outputs, a routine that will, or None if the node is dead."""


@dataclass(eq=False, slots=True)
class Activation:
    """One run of one graph or function."""

    graph: Graph
    arguments: Sequence[Value] = ()
    feeds: Mapping[str, Value] = field(default_factory=dict)
    caller: Activation | None = None
    call: Node | None = None
    """The caller's node that started it."""
    function: str | None = None
    depth: int = 0
    in_cluster: bool = False
    """It is part of a cluster that runs uncompiled."""
    slots: list[Value] = field(default_factory=list)
    loops: list[tuple[str, int]] = field(default_factory=list)
    """The name and iteration of each loop that it is in now, outermost first."""


Observer: TypeAlias = Callable[[Activation, Node, Sequence[Value] | None], None]
"""Told of each node's outputs, or None if the node is dead."""


class Clusters(Protocol):
    """What the executor needs in order to run graphs that hold clusters."""

    def clustered(self, function: str, body: Graph) -> Graph:
        """A called function's body after the graph passes, its clusters collapsed into nodes."""

    def call(self, scope: Activation, node: Node, inputs: Sequence[Value]) -> list[Value] | Graph:
        """A cluster's outputs, or else its body, to run uncompiled."""


@dataclass(frozen=True, eq=False)
class _Start:
    """What every activation of one graph begins with."""

    schedule: Schedule
    slots: list[Value]
    """With the constants in place."""
    arguments: list[tuple[int, int]]
    """(index, slot) for each argument that something reads."""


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
        self._bodies: dict[Function, Graph] = {}

    def run(self, graph: Graph, feeds: Mapping[str, Value]) -> list[Value]:
        """The graph's outputs. A dead one is None."""
        routines = [self._activate(Activation(graph, feeds=feeds))]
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

    def _activate(self, scope: Activation) -> Routine:
        start = self._starts.get(scope.graph) or self._prepare(scope)
        slots = scope.slots = start.slots.copy()
        for index, slot in start.arguments:
            slots[slot] = scope.arguments[index]
        yield from self._round(scope, start.schedule.root)
        return [slots[slot] for slot in start.schedule.outputs]

    def _prepare(self, scope: Activation) -> _Start:
        plan = schedule(scope.graph, watched=self._observer is not None)
        start = _Start(plan, [None] * plan.size, [])
        for task in plan.given:
            if task.node.op == "Const":
                value = self._constant(scope, task.node)
                for _, slot in task.writes:
                    start.slots[slot] = value
            elif scope.caller:
                start.arguments.extend((task.node.attr("index"), slot) for _, slot in task.writes)
            else:
                plan.root.items.insert(0, task)  # At the top level it is fed like a placeholder.
        self._starts[scope.graph] = start
        return start

    def _round(self, scope: Activation, frame: Frame) -> Routine:
        """Fires each node of a frame once. A loop spends its time here, so it makes few calls."""
        slots, observer = scope.slots, self._observer
        for task in frame.items:
            if isinstance(task, Frame):
                yield self._loop(scope, task)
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
        node = task.node
        fire: Firing
        if node.op == "Const":
            fire = _giving([self._constant(scope, node)])
        elif rule := _RULES.get(
            node.op, Executor._call if node.op in scope.graph.functions else None
        ):
            fire = MethodType(rule, self)
        else:
            kernel = self._host.kernel(node)
            is_size = node.name in size_nodes(scope.graph)
            fire = _computing(remembering(node, kernel) if is_size else kernel)
        if task.dereferences:
            fire = functools.partial(self._on_values, fire, task.dereferences)
        task.fire = fire
        return fire

    def _on_values(
        self, fire: Firing, references: Sequence[int], scope: Activation, node: Node, inputs: Values
    ) -> Values | Routine | None:
        values = list(inputs)
        for index in references:
            if values[index] is not None:
                values[index] = self._host.read(node, values[index])
        return fire(scope, node, values)

    def _loop(self, scope: Activation, frame: Frame) -> Routine:
        slots = scope.slots
        for iteration in range(self._max_iterations + 1):
            stop_if_cancelled()
            scope.loops.append((frame.name, iteration))
            yield from self._round(scope, frame)
            scope.loops.pop()
            if all(slots[source] is None for source, _ in frame.carries):
                for slot in frame.invariants:
                    slots[slot] = None
                return
            for source, target in frame.carries:
                slots[target], slots[source] = slots[source], None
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
        self._host.weights.add(id(value))
        return value

    def _forward(self, scope: Activation, node: Node, inputs: Values) -> Values:
        return inputs

    def _placeholder(self, scope: Activation, node: Node, inputs: Values) -> Values:
        if node.name in scope.feeds:
            return [scope.feeds[node.name]]
        if not inputs:
            raise NodeContext(node).error("it is not fed. Add it to the workload")
        return inputs

    def _argument(self, scope: Activation, node: Node, inputs: Values) -> Values:
        if scope.caller is None:
            return self._placeholder(scope, node, inputs)
        return [scope.arguments[node.attr("index")]]

    def _loop_condition(self, scope: Activation, node: Node, inputs: Values) -> Values:
        """It comes to the host once, for all of the loop's switches."""
        return [self._host.fetch(inputs[0])]

    def _merge(self, scope: Activation, node: Node, inputs: Values) -> Values | None:
        for index, value in enumerate(inputs):
            if value is not None:
                return value, _value_index(index)
        return None

    def _switch(self, scope: Activation, node: Node, inputs: Values) -> Values:
        data, predicate = inputs
        return (None, data) if self._scalar(node, predicate) else (data, None)

    def _switch_n(self, scope: Activation, node: Node, inputs: Values) -> Values:
        outputs: list[Value] = [None] * node.attr("num_outs")
        outputs[self._branch(node, inputs[1], len(outputs))] = inputs[0]
        return outputs

    def _scalar(self, node: Node, selector: Value) -> int:
        value = selector if type(selector) is np.ndarray else self._host.fetch(selector)
        if value.size != 1:
            raise NodeContext(node).error(f"it needs one value to choose by, but got {value.size}")
        return int(value.item())

    def _branch(self, node: Node, selector: Value, count: int) -> int:
        """An index out of range, even a negative one, chooses the last branch."""
        index = self._scalar(node, selector)
        return index if 0 <= index < count else count - 1

    def _is_true(self, condition: Value) -> bool:
        """For `If` and `While`, a tensor that is not a scalar is true unless it is empty."""
        if condition.shape:
            return 0 not in condition.shape
        return bool(self._host.fetch(condition).item())

    def _call(self, scope: Activation, node: Node, inputs: Values) -> Routine:
        function = node.attr("f").name if node.op in facts.CALL_OPS else node.op
        return self._invoke(scope, node, function, inputs)

    def _if(self, scope: Activation, node: Node, inputs: Values) -> Routine:
        branch = node.attr("then_branch" if self._is_true(inputs[0]) else "else_branch")
        return self._invoke(scope, node, branch.name, inputs[1:])

    def _case(self, scope: Activation, node: Node, inputs: Values) -> Routine:
        branches = node.attr("branches")
        branch = branches[self._branch(node, inputs[0], len(branches))]
        return self._invoke(scope, node, branch.name, inputs[1:])

    def _while(self, scope: Activation, node: Node, state: Values) -> Routine:
        condition, body = node.attr("cond").name, node.attr("body").name
        for iteration in range(self._max_iterations + 1):
            stop_if_cancelled()
            scope.loops.append((node.name, iteration))
            goes_on = self._is_true((yield from self._invoke(scope, node, condition, state))[0])
            if goes_on:
                state = yield from self._invoke(scope, node, body, state)
            scope.loops.pop()
            if not goes_on:
                return state
        raise self._endless(node.name, [node.name])

    def _cluster(self, scope: Activation, node: Node, inputs: Values) -> Values | Routine:
        assert self._clusters is not None
        outcome = self._clusters.call(scope, node, inputs)
        if isinstance(outcome, Graph):
            inner = Activation(outcome, inputs, {}, scope, node, scope.function, scope.depth, True)
            return self._activate(inner)
        return outcome

    def _invoke(
        self, scope: Activation, node: Node, function: str, arguments: Sequence[Value]
    ) -> Routine:
        if scope.depth >= MAX_CALL_DEPTH:
            raise NodeContext(node).error(
                f"calls are nested {MAX_CALL_DEPTH:,} deep at the function '{function}', which is "
                "the limit. Check that its recursion ends"
            )
        body = self._body(scope, node, function)
        if len(arguments) != len(body.arguments):
            raise NodeContext(node).error(
                f"the function '{function}' takes {len(body.arguments)} arguments, "
                f"but gets {len(arguments)}"
            )
        depth = scope.depth + 1
        inner = Activation(body, arguments, {}, scope, node, function, depth, scope.in_cluster)
        results = yield from self._activate(inner)
        for result in results:
            if result is None:
                raise NodeContext(node).error(
                    f"the function '{function}' returns a tensor from a branch that was not taken. "
                    "Join the branches with a Merge"
                )
        return results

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


def _giving(outputs: Values) -> Firing:
    return lambda scope, node, inputs: outputs


def _computing(kernel: Kernel) -> Callable[[Activation, Node, Values], Values]:
    def fire(scope: Activation, node: Node, inputs: Values) -> Values:
        try:
            return kernel(inputs)
        except JitscopeError as error:
            _place(error, scope)
            raise

    return fire


@functools.cache
def _value_index(index: int) -> Value:
    """A `Merge`'s second output. It is shared, so it is read-only."""
    return read_only(np.array(index, np.int32))


def _place(error: JitscopeError, scope: Activation) -> None:
    """Names the function that holds the faulty node, and points at the top level's call."""
    if scope.function is None:
        return
    error.args = (f"In function '{scope.function}': {error}",)
    while scope.caller and scope.call and scope.function:
        error.nodes, scope = (scope.call.name,), scope.caller


_FORWARDING_OPS = {
    *(facts.ENTER_OPS | facts.EXIT_OPS | facts.NEXT_ITERATION_OPS),
    *("Identity", "IdentityN", "RefIdentity", "StopGradient", "Snapshot", "_Retval"),
    *("NoOp", "ControlTrigger"),
}
_RULES: dict[str, Callable[[Executor, Activation, Node, Values], Values | Routine | None]] = {
    **dict.fromkeys(_FORWARDING_OPS, Executor._forward),
    **dict.fromkeys(facts.PLACEHOLDER_OPS, Executor._placeholder),
    **dict.fromkeys(facts.MERGE_OPS, Executor._merge),
    **dict.fromkeys(("Switch", "RefSwitch"), Executor._switch),
    "_SwitchN": Executor._switch_n,
    "_Arg": Executor._argument,
    "LoopCond": Executor._loop_condition,
    **dict.fromkeys(facts.CALL_OPS, Executor._call),
    **dict.fromkeys(facts.IF_OPS, Executor._if),
    **dict.fromkeys(facts.CASE_OPS, Executor._case),
    **dict.fromkeys(facts.WHILE_OPS, Executor._while),
    CLUSTER_OP: Executor._cluster,
}
EXECUTOR_OPS = frozenset({*_RULES, "Const"})
"""The ops that run with no rule in `ops`."""
