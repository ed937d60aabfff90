"""Says why a call missed the cache: what changed since the previous call, and what is behind it."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..graph import JitscopeError, NDArray, TensorRef, TensorType, Workload, facts
from ..graph.ports import input_ports
from ..graph.tensors import static_shape
from ..ops import Known, infer
from ..passes.analysis.shapes import Shapes, infer_shapes
from ..passes.clusters import Cluster
from .lineage import Lineage, Trail
from .provenance import SIZED_BY_DATA, Aspect, Fact, Narrowing, Scope
from .results import Cause, Change, Entry
from .signatures import describe_entry, same_value

Kind = Literal["dtype", "shape", "value"]
_KINDS: tuple[Kind, ...] = ("dtype", "shape", "value")
Differences = frozenset[tuple[str, Aspect]]
"""The placeholders whose feeds differ, each with the aspects that do."""


@dataclass(eq=False)
class Step:
    """One step's feeds, and what can be inferred from them."""

    feeds: Mapping[str, NDArray]
    _shapes: dict[Scope, Shapes] = field(default_factory=dict)

    def known(self, scope: Scope, ref: TensorRef) -> Known:
        if scope not in self._shapes:
            self._shapes[scope] = infer_shapes(scope.graph, self._inputs(scope))
        return self._shapes[scope][ref]

    def _inputs(self, scope: Scope) -> dict[str, Known]:
        if scope.parent is None or scope.call is None:
            return {name: Known.of(value) for name, value in self.feeds.items()}
        if scope.call.op in facts.WHILE_OPS:
            return {}
        pairs = zip(scope.graph.arguments, scope.passed_in, strict=True)
        return {argument.name: self.known(scope.parent, ref) for argument, ref in pairs}


class Call(NamedTuple):
    """One call of a cluster."""

    cluster: Cluster
    signature: Sequence[Entry]
    step: Step


class Origin(NamedTuple):
    inputs: tuple[str, ...]
    path: tuple[Fact, ...]
    movers: tuple[str, ...]


class Explainer:
    def __init__(self, workload: Workload) -> None:
        self._workload = workload
        self._lineage = functools.cache(Lineage)
        self._narrowed = functools.lru_cache(4)(_narrowed_lineage)
        self._differences = functools.lru_cache(4)(_differences_between)
        self._origin = functools.lru_cache(256)(self._find_origin)

    def cause(self, scope: Scope, before: Call, after: Call) -> Cause:
        changes = [
            self._change(index, kind, scope, before, after)
            for index, pair in enumerate(zip(before.signature, after.signature, strict=True))
            if (kind := _difference(*pair))
        ]
        changes.sort(key=lambda change: (not change.inputs, _KINDS.index(change.kind)))
        inputs = dict.fromkeys(source for change in changes for source in change.inputs)
        return Cause(
            after.cluster.name, changes[0].kind, tuple(inputs), changes[0].path, tuple(changes)
        )

    def _change(self, index: int, kind: Kind, scope: Scope, before: Call, after: Call) -> Change:
        old, new = before.signature[index], after.signature[index]
        start = Fact(scope, new.tensor, Aspect.VALUE if kind == "value" else Aspect.SHAPE)
        origin = self._origin(start, before.step, after.step)
        inside, operand = _use(after.cluster, index)
        return Change(
            new.tensor.short,
            kind,
            describe_entry(old),
            describe_entry(new),
            origin.inputs,
            (*_names(origin.path), *inside),
            inside[-1],
            operand,
            any(f.aspect is Aspect.SHAPE and f.node.op in SIZED_BY_DATA for f in origin.path),
            origin.movers,
        )

    def _find_origin(self, start: Fact, before: Step, after: Step) -> Origin:
        """A predicate or a trip count is blamed for a shape only when nothing else can be."""
        differing = self._varying if before is after else self._differences(before, after)
        for choices in (False, True):
            lineage = self._lineage(choices)
            blamed = _blamed(lineage, start, differing)
            if before is after and any(lineage.mover(start, aspect) for aspect in Aspect):
                # Within a step no feed changes its shape, but one may set where a counter starts.
                by_value = [trail for trail in blamed if trail.source.aspect is Aspect.VALUE]
                return _origin(lineage, start, by_value)
            if len(blamed) > 1 and before is not after:
                narrowed = self._narrowed(choices, before, after)
                if fewer := _blamed(narrowed, start, differing):
                    return _origin(narrowed, start, fewer)
            if blamed:
                break
        return _origin(lineage, start, blamed)

    @functools.cached_property
    def _varying(self) -> Differences:
        steps = [Step(feeds) for feeds in self._workload.steps]
        return frozenset().union(*(_differences_between(steps[0], step) for step in steps[1:]))


def _difference(old: Entry, new: Entry) -> Kind | None:
    if old.dtype != new.dtype:
        return "dtype"
    if old.shape != new.shape:
        return "shape"
    return None if same_value(old.value, new.value) else "value"


def _differences_between(before: Step, after: Step) -> Differences:
    found = set()
    for name in before.feeds.keys() | after.feeds.keys():
        old, new = before.feeds.get(name), after.feeds.get(name)
        if old is None or new is None or (old.dtype, old.shape) != (new.dtype, new.shape):
            found |= {(name, Aspect.SHAPE), (name, Aspect.VALUE)}
        elif not same_value(old, new):
            found.add((name, Aspect.VALUE))
    return frozenset(found)


def _blamed(lineage: Lineage, start: Fact, differing: Differences) -> list[Trail]:
    return [t for t in lineage.feeds(start) if (t.source.ref.node, t.source.aspect) in differing]


def _origin(lineage: Lineage, start: Fact, blamed: Sequence[Trail]) -> Origin:
    """With no feed to blame, the path starts at a loop counter if there is one."""
    mover = lineage.mover(start, Aspect.VALUE)
    if not mover and not blamed:
        # Most loop variables keep their shape, so one is named for it only as a last resort.
        mover = lineage.mover(start, Aspect.SHAPE)
    trail = blamed[0] if blamed else mover
    path = trail.path if trail else (start,)
    return Origin(_names(t.source for t in blamed), path, _names([mover.source] if mover else []))


def _narrowed_lineage(choices: bool, before: Step, after: Step) -> Lineage:
    return Lineage(choices, _narrowing(before, after))


def _names(found: Iterable[Fact]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(fact.ref.node for fact in found))


def _use(cluster: Cluster, index: int) -> tuple[tuple[str, ...], str]:
    """The path inside the cluster to the operand that needs an argument, and its label."""
    if need := cluster.constants.get(index):
        return need.path or (need.consumer,), need.operand
    body = cluster.body
    for edge in body.consumers(body.arguments[index].name):
        if not edge.is_control:
            return (edge.target,), input_ports(body[edge.target], body.functions)[edge.slot].label
    return (cluster.members[0],), "resource"


def _narrowing(before: Step, after: Step) -> Narrowing:
    """Drops the operands that two steps agree on, and those that a shape does not depend on."""

    def narrow(fact: Fact, sources: list[Fact]) -> list[Fact]:
        changed = [source for source in sources if not _is_unchanged(source, before, after)]
        if fact.aspect is not Aspect.SHAPE:
            return changed
        needed = [
            source
            for source in changed
            if not all(_is_sized_without(fact, source, step) for step in (before, after))
        ]
        return needed or changed

    return narrow


def _is_unchanged(fact: Fact, before: Step, after: Step) -> bool:
    old, new = (step.known(fact.scope, fact.ref) for step in (before, after))
    if fact.aspect is Aspect.SHAPE:
        return static_shape(old.shape) is not None and old.shape == new.shape
    return old.value is not None and same_value(old.value, new.value)


def _is_sized_without(fact: Fact, source: Fact, step: Step) -> bool:
    """Whether the shape rule can do without an operand's value, as a Slice can without `begin`."""
    if source.aspect is not Aspect.VALUE:
        return False
    operands: Iterable[Known] = (step.known(fact.scope, ref) for ref in fact.node.inputs)
    hidden = [
        Known(TensorType(known.type.dtype, known.shape)) if ref == source.ref else known
        for ref, known in zip(fact.node.inputs, operands, strict=True)
    ]
    try:
        return static_shape(infer(fact.node, hidden)[fact.ref.port].shape) is not None
    except (JitscopeError, ValueError, IndexError, TypeError):
        return False
