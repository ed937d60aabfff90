"""Bounds one cluster: pad on the host, compute on the bucket, trim on the host."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ....analysis.frames import infer_frames
from ....analysis.moves import MOST_TERMS
from ....analysis.shapes import Shapes
from ....analysis.values import ValueRange
from ....graph import Builder, DType, Graph, Node, TensorRef, TensorType
from ....graph.ports import dtype_of, output_ports
from ....graph.tensors import static_shape
from ....ops import AbstractValue
from ....ops.padding import Buffer, Dimension
from ....ops.padding.context import Purpose
from ....ops.sizes.emitter import Check, Emitter
from ....ops.sizes.polynomials import Size, all_atoms, as_atom
from ....ops.sizes.symbolic import equal, evaluate
from ...rewriting.padding.control_flow import FunctionPadder
from ...rewriting.padding.library import Library
from ...rewriting.padding.records import tensors_behind
from ...rewriting.padding.scope import Failure, Padder
from ...rewriting.padding.taints import RUN_TIME, Taint
from ...tensorflow.encapsulate import Cluster
from .entering import Root, bucketed, padded, rank_check
from .options import Bound


@dataclass
class Attempt:
    """One cluster, rewritten for a set of bounds."""

    cluster: str
    scope: Padder
    roots: list[Root] = field(default_factory=list)
    entering: dict[TensorRef, tuple[str, ...]] = field(default_factory=dict)
    """The host's nodes for each tensor that enters."""
    leaving: dict[str, tuple[str, ...]] = field(default_factory=dict)
    assumptions: list[str] = field(default_factory=list)
    """The host's checks that the cluster must wait for."""
    checks: list[str] = field(default_factory=list)
    """The host's checks that wait for the cluster."""

    @property
    def entered(self) -> set[str]:
        """All the host's nodes in front of the cluster."""
        return {name for names in self.entering.values() for name in names}

    def blamed(self, failure: Failure) -> list[Bound]:
        """The bounds behind a node that could not be rewritten."""
        atoms = set(all_atoms(failure.sizes))
        by_size = [root.bound for root in self.roots if as_atom(root.size) in atoms]
        by_value = [root.bound for root in self.roots if root.bound in failure.taint]
        return by_size or by_value or [root.bound for root in self.roots]

    def typical(self, extent: Size) -> Size:
        """An extent in the largest listed buckets. It stays as it is if there are none."""
        largest = {
            atom.source: root.bound.buckets.sizes[-1]
            for root in self.roots
            if root.bound.buckets.sizes and (atom := as_atom(root.bucket))
        }
        sources = {atom.source for atom in all_atoms([extent]) if atom.source}
        return evaluate(extent, largest.__getitem__) if sources <= largest.keys() else extent


@dataclass(frozen=True)
class Bounding:
    """What every attempt on one graph shares."""

    graph: Graph
    shapes: Shapes
    ranks: Mapping[TensorRef, int]
    library: Library
    purpose: Purpose

    def known(self, ref: TensorRef) -> AbstractValue:
        known = self.shapes[ref]
        if self._rank_is_assumed(ref):
            return AbstractValue(TensorType(dtype_of(self.graph, ref), (None,) * self.ranks[ref]))
        return known

    def _rank_is_assumed(self, ref: TensorRef) -> bool:
        is_handle = dtype_of(self.graph, ref) in (DType.RESOURCE, DType.VARIANT)
        return self.shapes[ref].shape is None and ref in self.ranks and not is_handle

    def refusal(self, cluster: Cluster, bound: Bound) -> str | None:
        """Why a bound cannot even be tried."""
        if bound.tensor not in cluster.inputs:
            return "that tensor does not enter the cluster"
        type_ = self.known(bound.tensor).type
        if type_.shape is None:
            return "its rank is unknown"
        if bound.kind == "axis":
            if bound.index >= len(type_.shape) or type_.shape[bound.index] is not None:
                return f"the tensor is always {type_}"
            return None
        shape = static_shape(type_.shape)
        if type_.dtype not in _INDEX_TYPES or shape is None:
            return f"only the integers of a tensor of fixed shape can be rounded, and it is {type_}"
        count = math.prod(shape)
        return None if bound.index < count <= MOST_TERMS else f"it has {count} elements"

    def attempt(self, cluster: Cluster, bounds: Sequence[Bound]) -> Attempt:
        scope = FunctionPadder(self.graph, self.library, self.purpose)
        scope.reserved = {ref.node for ref in cluster.outputs}
        attempt = Attempt(cluster.name, scope)
        in_frame = infer_frames(self.graph).is_in_frame(cluster.members[0])
        for index, ref in enumerate(cluster.inputs):
            own = [bound for bound in bounds if bound.tensor == ref]
            taint = frozenset(own) | (frozenset() if index in cluster.constants else RUN_TIME)
            host = scope.build.within(f"{cluster.name}/{ref.node}", anchors=[ref.node] * in_frame)
            if self._rank_is_assumed(ref):
                attempt.assumptions.append(rank_check(host, ref, self.ranks[ref]).name)
            self._enter(attempt, host, ref, own, taint)
        anchors = next(iter(attempt.entering.values()))[:1] if in_frame else ()
        scope.build = scope.build.within("", cluster.name, anchors)
        scope.visit_all(self.graph[node.name] for node in _in_order(cluster))
        if not scope.failures:
            _leave(attempt)
        return attempt

    def _enter(
        self, attempt: Attempt, host: Builder, ref: TensorRef, bounds: Sequence[Bound], taint: Taint
    ) -> None:
        scope, known, count = attempt.scope, self.known(ref), len(host.nodes)
        value = _value_of(known)
        by_index = {bound.index: bound for bound in bounds}
        if not bounds:
            scope.enter(ref, known, taint, value)
            return
        if bounds[0].kind == "axis":
            buffer, roots = padded(host, ref, known.type, by_index)
            buffer, roots = _shared(attempt, host, buffer, roots)
            scope.enter(ref, buffer, taint, ValueRange.unknown(buffer.dtype, None))
        else:
            value, roots = bucketed(host, ref, value, by_index)
            scope.enter(ref, known, taint, value)
        attempt.roots += roots
        attempt.entering[ref] = tuple(host.nodes)[count:]


_INDEX_TYPES = (DType.INT32, DType.INT64)


def _shared(
    attempt: Attempt, host: Builder, x: Buffer, roots: Sequence[Root]
) -> tuple[Buffer, list[Root]]:
    """An axis takes the size of the first in its group, and the host checks that it has it."""
    dims, shared = list(x.dims), list[Root]()
    for root in roots:
        bound = root.bound
        alike = (other for other in (*attempt.roots, *shared) if _are_grouped(other.bound, bound))
        if first := next(alike, None):
            emit = Emitter(host)
            wording = (f"The fix needs {first.bound} to equal {bound}, but they are", first.size)
            holds = emit.flag(equal(first.size, root.size))
            check = emit.check(bound.tensor.node, holds, (*wording, "and", root.size))
            attempt.assumptions.append(check.as_assert(host).name)
            root = root._replace(size=first.size, bucket=first.bucket)
            dims[bound.index] = Dimension(root.size, root.bucket)
        shared.append(root)
    return dataclasses.replace(x, dims=tuple(dims)), shared


def _are_grouped(a: Bound, b: Bound) -> bool:
    is_alike = (a.group, a.kind, a.buckets) == (b.group, b.kind, b.buckets)
    return is_alike and a.group is not None


def _in_order(cluster: Cluster) -> Iterator[Node]:
    return (node for node in cluster.body.order if node.op != "_Arg")


def _value_of(known: AbstractValue) -> ValueRange:
    """What shape inference has found out about a tensor on the host."""
    dtype, shape = known.type.dtype or DType.INVALID, static_shape(known.shape)
    if known.value is not None:
        return ValueRange.of(known.value, dtype)
    value = ValueRange.unknown(dtype, shape)
    if known.entries is None or shape is None:
        return value
    is_static = np.reshape([entry is not None for entry in known.ints or ()], shape)
    entries = np.reshape([entry or 0 for entry in known.ints or ()], shape)
    return value.with_static(is_static, entries.astype(dtype.numpy))


def _leave(attempt: Attempt) -> None:
    """Gives each node that is read outside a namesake on the host, which waits for the checks."""
    scope = attempt.scope
    host = scope.build.within("", anchors=scope.build.anchors)
    checks, on_host = attempt.checks, Emitter(host)
    for check in scope.emit.checks.values():
        on_host.build = outside = host.within(check.node, anchors=host.anchors)
        if _may_come_first(attempt, check):
            holds = on_host.all_of(check.conditions)
            moved = on_host.check(check.node, holds, check.wording)
            attempt.assumptions.append(moved.as_assert(outside).name)
        else:
            checks.append(check.as_assert(outside).name)
    for name in scope.renamed:
        node, count = scope.graph[name], len(host.nodes)
        outside = host.within(name, anchors=host.anchors)
        on_host.build = outside
        refs = list(_trimmed(attempt, on_host, node))
        if len(refs) > 1:
            last = outside.node("IdentityN", refs)
        else:
            is_trimmed = scope.is_bounded(node.output())
            last = outside.nodes[refs[0].node] if is_trimmed else outside.node("Identity", refs[0])
        del host.nodes[last.name]
        host.add(last.replace(name=name, controls=tuple(checks)))
        attempt.leaving[name] = tuple(host.nodes)[count:-1]


def _may_come_first(attempt: Attempt, check: Check) -> bool:
    """A drop-in makes a check before it has changed a variable, if the host has all it takes."""
    if attempt.scope.purpose is not Purpose.DROP_IN or not check.conditions:
        return False
    sizes = (*check.conditions, *(part for part in check.wording if not isinstance(part, str)))
    entered = attempt.entered
    return all(source.node in entered for source in tensors_behind(sizes))


def _trimmed(attempt: Attempt, host: Emitter, node: Node) -> Iterator[TensorRef]:
    """Sizes that follow from the host's own tensors need not come back from the device."""
    scope, entered = attempt.scope, attempt.entered
    for port in range(len(output_ports(node, scope.graph.functions))):
        ref = node.output(port)
        if scope.is_bounded(ref):
            op = scope.context(node)
            x = scope.compacted(op, ref)
            is_known = all(source.node in entered for source in tensors_behind(x.sizes))
            sizes = (host if is_known else op.emit).vector(x.sizes)
            yield host.build.op("Slice", x.ref, [0] * x.rank, sizes, name="trim")
        else:
            yield scope.held(ref)
