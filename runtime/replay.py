"""Speeds up a run of pure host nodes that keeps seeing the same shapes, as a loop's body does.

Its NumPy calls are put on a tape, once for each set of input shapes. Since the nodes have no
effects, a tape that fails is simply dropped, and the nodes run one by one to give the error.
"""

from __future__ import annotations

import itertools
import operator
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeAlias

import numpy as np

from ..graph import JitscopeError, Node
from ..ops import OpContext
from ..ops.registry import EVALUATIONS, MISFITS, Kernel, kernel
from ..ops.state import STATE_OPS
from .host import SHAPE_OPS, Host, Value, read_only
from .routing import ROUTING_OPS
from .schedule import Frame, Task, gatherer
from .tape import Player, Recorded, Tape, is_plain, plain

RUNS_BEFORE_RECORDING = 4
"""Recording costs about as much as this many plain runs."""
_SHORTEST = 2
_MAX_BYTES = 1 << 18
"""A tape holds all its results to the end. With larger ones it would save little time anyway."""
_MAX_SHAPES = 256
_SHAPE, _NONE = itertools.repeat("shape"), itertools.repeat(None)


class Stretch:
    """Pure tasks that follow one another, and that are sure to be live."""

    def __init__(self, tasks: list[Task], constants: Sequence[Value], host: Host) -> None:
        """`constants` are the slots, with only those filled that are the same in every run."""
        self.tasks, self._host = tasks, host
        written = dict.fromkeys(slot for task in tasks for _, slot in task.writes)
        freed = {slot for task in tasks for slot in task.frees}
        read = dict.fromkeys(slot for task in tasks for slot in task.reads if slot not in written)
        self._inputs = [slot for slot in read if constants[slot] is None]
        self._outputs = [slot for slot in written if slot not in freed]
        self._frees = tuple(freed.difference(written))
        self._gather = gatherer(self._inputs)
        self._runs: Counter[Hashable] = Counter()
        self._tapes: dict[Hashable, Player] = {}

    def replay(self, slots: list[Value]) -> bool:
        """False, with the slots untouched, if the tasks must run themselves."""
        inputs = self._gather(slots)
        shapes = _shapes(inputs)
        try:
            if not (play := self._tapes.get(shapes) or self._record_when_due(shapes, slots)):
                return False
            outputs = play(*inputs)
        except (JitscopeError, _Unfit, *MISFITS):
            self._tapes.pop(shapes, None)
            return False
        for slot in self._frees:
            slots[slot] = None
        for slot, value in zip(self._outputs, outputs):  # noqa: B905  The check is slow.
            slots[slot] = value
        return True

    def _record_when_due(self, shapes: Hashable, slots: list[Value]) -> Player | None:
        """Each set of shapes gets one try."""
        if shapes not in self._runs and len(self._runs) >= _MAX_SHAPES:
            return None
        self._runs[shapes] += 1
        if self._runs[shapes] != RUNS_BEFORE_RECORDING + 1:
            return None
        recorder = _Recorder(self._host, len(self._inputs))
        values = {slot: recorder.input(i, slots[slot]) for i, slot in enumerate(self._inputs)}
        for task in self.tasks:
            outputs = recorder.fire(task.node, [values.get(s, slots[s]) for s in task.reads])
            values.update((slot, outputs[port]) for port, slot in task.writes)
        results = [values[slot] for slot in self._outputs]
        self._host.keep(results)
        self._tapes[shapes] = recorder.tape.player(results)
        return self._tapes[shapes]


Item: TypeAlias = Task | Frame | Stretch


def with_stretches(
    items: Iterable[Task | Frame], constants: Sequence[Value], host: Host
) -> list[Item]:
    result: list[Item] = []
    for fit, group in itertools.groupby(items, _fits):
        run = list(group)
        tasks = [item for item in run if fit and isinstance(item, Task)]
        is_worth_it = sum(bool(task.reads) for task in tasks) >= _SHORTEST
        result += [Stretch(tasks, constants, host)] if is_worth_it else run
    return result


def _fits(item: Task | Frame) -> bool:
    if isinstance(item, Frame) or item.guards or item.dereferences or item.signals is not None:
        return False
    op, facts = item.node.op, item.node.facts
    if facts is None or facts.is_stateful or any(arg.is_ref for arg in facts.inputs):
        return False
    return op in EVALUATIONS and op not in STATE_OPS and op not in ROUTING_OPS


class _Unfit(Exception):
    """The tensors are too large for a tape, or a shape has turned out to depend on values."""


class _Recorder:
    """Puts nodes on a tape. A tensor that will be the same in every run is a plain value."""

    def __init__(self, host: Host, inputs: int) -> None:
        self.tape = Tape(inputs)
        self._host = host
        self._fetched: dict[str, Recorded | None] = {}
        """The host's copy of each input that is an array, once a node has needed it."""
        self._bytes = 0

    def input(self, index: int, value: Value) -> Recorded:
        recorded = self.tape.input(index, value)
        if hasattr(value, "__array__"):
            self._fetched[recorded.place] = None
        return recorded

    def fire(self, node: Node, inputs: list[Value]) -> Sequence[Value]:
        if node.op in SHAPE_OPS or not any(isinstance(x, Recorded) for x in inputs):
            outputs = list(map(_shared, self._host.kernel(node)(list(map(plain, inputs)))))
        else:
            inputs = list(map(self._on_host, inputs))
            outputs = self._rule(node, inputs) or self._whole(node, inputs)
        if inputs:
            self._bytes += sum(getattr(plain(x), "nbytes", 0) for x in outputs)
        if self._bytes > _MAX_BYTES:
            raise _Unfit
        return outputs

    def _on_host(self, x: Value) -> Value:
        if not isinstance(x, Recorded) or x.place not in self._fetched:
            return x
        if self._fetched[x.place] is None:
            self._fetched[x.place] = self.tape.record(np.asarray, x)
        return self._fetched[x.place]

    def _rule(self, node: Node, inputs: list[Value]) -> list[Value] | None:
        """Only the NumPy calls that the node's rule makes."""
        if not all(is_plain(plain(x)) for x in inputs):
            return None
        outputs = self.tape.attempt(lambda: kernel(OpContext(node))(inputs))
        return outputs and list(map(_shared, outputs))

    def _whole(self, node: Node, inputs: list[Value]) -> list[Value]:
        """The node as one call."""
        outputs = self.tape.record(_Checked(kernel(OpContext(node))), *inputs)
        return [self.tape.record(operator.getitem, outputs, i) for i in range(len(outputs.value))]


class _Checked:
    """A kernel whose outputs must keep their first shapes, which the rest of a tape relies on."""

    def __init__(self, compute: Kernel) -> None:
        self._compute = compute
        self._shapes: Hashable = None

    def __call__(self, *inputs: Value) -> list[Value]:
        outputs = self._compute(inputs)
        shapes = _shapes(outputs)
        if shapes != self._shapes:
            if self._shapes is not None:
                raise _Unfit
            self._shapes = shapes
        return outputs


def _shared(x: Value) -> Value:
    return read_only(x) if isinstance(x, np.ndarray) and x.flags.writeable else x


def _shapes(values: Sequence[Value]) -> Hashable:
    """A list or a handle has none."""
    return tuple(map(getattr, values, _SHAPE, _NONE))
