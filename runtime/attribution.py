"""Traces the change of a cluster's argument back to the feeds, counters and draws behind it."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..analysis.dependence.lineage import Lineage, Trail
from ..analysis.dependence.relation import Aspect, CallSite, Fact, Narrowing
from ..analysis.shapes import Shapes, infer_shapes
from ..graph import Graph, JitscopeError, NDArray, TensorRef, TensorType, Workload, facts
from ..graph.ports import input_ports
from ..graph.tensors import static_shape
from ..ops import AbstractValue, Trait, has_trait, infer
from ..ops.core.registry import OPERAND_ERRORS
from ..passes.tensorflow.encapsulate import Cluster
from .events import CallEvent
from .jit.signatures import same_value
from .results import Change

Differences = frozenset[tuple[str, Aspect]]
"""The placeholders whose feeds differ, each with the aspects that do."""


@dataclass(eq=False)
class _FedStep:
    """One step's feeds, and what can be inferred from them."""

    feeds: Mapping[str, NDArray]
    _shapes: dict[CallSite, Shapes] = field(default_factory=dict)

    def known(self, site: CallSite, ref: TensorRef) -> AbstractValue:
        if site not in self._shapes:
            self._shapes[site] = infer_shapes(site.graph, self._inputs(site))
        return self._shapes[site][ref]

    def _inputs(self, site: CallSite) -> dict[str, AbstractValue]:
        if site.parent is None or site.call is None:
            return {name: AbstractValue.of(value) for name, value in self.feeds.items()}
        if site.call.op in facts.WHILE_OPS:
            return {}
        pairs = zip(site.graph.arguments, site.passed_in, strict=True)
        return {argument.name: self.known(site.parent, ref) for argument, ref in pairs}


class _Blame(NamedTuple):
    inputs: tuple[str, ...]
    path: tuple[Fact, ...]
    movers: tuple[str, ...]


class Attributor:
    """Attributes changes within one graph. The tables grow as a run meets more of the graph."""

    def __init__(
        self,
        graph: Graph,
        bodies: Mapping[str, Graph],
        clusters: Mapping[str, Cluster],
        feeds: Mapping[int, Mapping[str, NDArray]],
        workload: Workload,
    ) -> None:
        """`bodies` are the called functions after their passes, and `feeds` are by step."""
        self._root, self._bodies, self._clusters = CallSite(graph), bodies, clusters
        self._workload = workload
        self._step = functools.lru_cache(8)(lambda step: _FedStep(feeds[step]))
        self._lineage = functools.cache(Lineage)
        self._narrowed = functools.lru_cache(4)(_narrowed_lineage)
        self._differences = functools.lru_cache(4)(_differences_between)
        self._blame = functools.lru_cache(256)(self._find_blame)

    def __call__(self, change: Change, index: int, before: CallEvent, after: CallEvent) -> Change:
        site = self._root
        for call, function in after.callers:
            site = site.enter(call, function, self._bodies.get(function))
        aspect = Aspect.VALUE if change.kind == "value" else Aspect.SHAPE
        start = Fact(site, after.signature[index].tensor, aspect)
        blame = self._blame(start, self._step(before.step), self._step(after.step))
        inside, operand = _use(self._clusters[after.cluster], index)
        sized = (fact.node.op for fact in blame.path if fact.aspect is Aspect.SHAPE)
        return dataclasses.replace(
            change,
            inputs=blame.inputs,
            path=(*_names(blame.path), *inside),
            consumer=inside[-1],
            operand=operand,
            data_dependent=any(has_trait(op, Trait.SIZED_BY_DATA) for op in sized),
            movers=blame.movers,
        )

    def _find_blame(self, start: Fact, before: _FedStep, after: _FedStep) -> _Blame:
        """A predicate or a trip count is blamed for a shape only when nothing else can be."""
        differing = self._varying if before is after else self._differences(before, after)
        for choices in (False, True):
            lineage = self._lineage(choices)
            blamed = _blamed(lineage, start, differing)
            if before is after and any(lineage.mover(start, aspect) for aspect in Aspect):
                # Within a step no feed changes its shape, but one may set where a counter starts.
                by_value = [trail for trail in blamed if trail.source.aspect is Aspect.VALUE]
                return _blame_for(lineage, start, by_value)
            if len(blamed) > 1 and before is not after:
                narrowed = self._narrowed(choices, before, after)
                if fewer := _blamed(narrowed, start, differing):
                    return _blame_for(narrowed, start, fewer)
            if blamed:
                break
        return _blame_for(lineage, start, blamed)

    @functools.cached_property
    def _varying(self) -> Differences:
        steps = [_FedStep(feeds) for feeds in self._workload.steps]
        return frozenset().union(*(_differences_between(steps[0], step) for step in steps[1:]))


def _differences_between(before: _FedStep, after: _FedStep) -> Differences:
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


def _blame_for(lineage: Lineage, start: Fact, blamed: Sequence[Trail]) -> _Blame:
    """The blame for a change. With no feed to blame, its path starts at a loop counter, if any."""
    mover = lineage.mover(start, Aspect.VALUE)
    if not mover and not blamed:
        # Most loop variables keep their shape, so one is named for it only as a last resort.
        mover = lineage.mover(start, Aspect.SHAPE)
    trail = blamed[0] if blamed else mover
    path = trail.path if trail else (start,)
    return _Blame(_names(t.source for t in blamed), path, _names([mover.source] if mover else []))


def _narrowed_lineage(choices: bool, before: _FedStep, after: _FedStep) -> Lineage:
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


def _narrowing(before: _FedStep, after: _FedStep) -> Narrowing:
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


def _is_unchanged(fact: Fact, before: _FedStep, after: _FedStep) -> bool:
    old, new = (step.known(fact.site, fact.ref) for step in (before, after))
    if fact.aspect is Aspect.SHAPE:
        return static_shape(old.shape) is not None and old.shape == new.shape
    return old.value is not None and same_value(old.value, new.value)


def _is_sized_without(fact: Fact, source: Fact, step: _FedStep) -> bool:
    """Whether the shape rule can do without an operand's value, as a Slice can without `begin`."""
    if source.aspect is not Aspect.VALUE:
        return False
    operands: Iterable[AbstractValue] = (step.known(fact.site, ref) for ref in fact.node.inputs)
    hidden = [
        AbstractValue(TensorType(known.type.dtype, known.shape)) if ref == source.ref else known
        for ref, known in zip(fact.node.inputs, operands, strict=True)
    ]
    try:
        return static_shape(infer(fact.node, hidden)[fact.ref.port].shape) is not None
    except (JitscopeError, *OPERAND_ERRORS):
        return False
