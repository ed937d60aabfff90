"""The host's side of one cluster."""

import functools
from collections.abc import Sequence

import numpy as np

from ....analysis.shapes import Shapes
from ....analysis.shapes.knowledge import with_symbols
from ....graph import Builder, DType, Node, TensorRef
from ....graph.attributes import ALREADY_CLUSTERED, CLUSTER, COMPILE
from ....graph.facts import ENTER_OPS, PLACEHOLDER_OPS, SWITCH_OPS
from ....graph.functions import FUNCTIONAL_OPS
from ....ops import Trait, has_trait
from ....ops.sizes.emitter import Emitter
from ....ops.sizes.polynomials import Interval, Size, SizeSource, all_atoms, product
from ....ops.sizes.symbolic import fixed, substituted


class NeedsSplit(Exception):
    """The host would have to wait for a tensor that the cluster itself computes."""

    def __init__(self, tensor: TensorRef) -> None:
        super().__init__(tensor)
        self.tensor = tensor


def is_heavy(node: Node) -> bool:
    """Whether a node is work that is the reason to compile, and so never moves to the host."""
    return node.op in FUNCTIONAL_OPS or has_trait(node.op, Trait.CONTRACTS)


def _measures(node: Node) -> bool:
    return has_trait(node.op, Trait.MEASURES)


def _past_identity_n(members: Sequence[Node]) -> dict[str, Node]:
    """The members, reading past each IdentityN, which would tie unrelated tensors together."""
    found: dict[str, Node] = {}

    def source(ref: TensorRef) -> TensorRef:
        node = found.get(ref.node)
        return node.inputs[ref.port] if node and node.op == "IdentityN" else ref

    for node in members:
        inputs = tuple(map(source, node.inputs))
        found[node.name] = node if inputs == node.inputs else node.replace(inputs=inputs)
    return found


class Hoister:
    """Gives the host a cluster's tensors and sizes, before the cluster has run.

    Cheap members are copied, and sizes are read from the cluster's inputs. Where neither works
    the host reads the member itself, and the cluster is later split around that point.
    """

    def __init__(
        self, build: Builder, shapes: Shapes, members: Sequence[Node], may_split: bool
    ) -> None:
        """`members` has producers before consumers."""
        self.members = _past_identity_n(members)
        self.cluster = members[0].cluster or ""
        self.known_extents: dict[tuple[TensorRef, int], Size] = {}
        """By tensor and axis: the sizes that a rewrite has worked out on the host."""
        self._outside, self._inside = Emitter(build, DType.INT64), Emitter(build, DType.INT64)
        self._build, self._shapes, self._may_split = build, shapes, may_split
        self._copies: dict[str, Node] = {}
        self._copyable: set[str] = set()
        self._fed: set[str] = set()
        self._after_heavy: set[str] = set()
        for node in self.members.values():
            if self._can_copy(node):
                self._copyable.add(node.name)
            if not _measures(node) and any(map(self.is_fed, node.inputs)):
                self._fed.add(node.name)
                if is_heavy(node) or any(ref.node in self._after_heavy for ref in node.inputs):
                    self._after_heavy.add(node.name)

    def is_fed(self, ref: TensorRef) -> bool:
        """Whether the tensor depends on a value that enters the cluster, and not only on shapes."""
        if self._shapes[ref].value is not None:
            return False
        return ref.node in self._fed or ref.node not in self.members

    def can_copy(self, name: str) -> bool:
        return name in self._copyable

    def follows_heavy_work(self, name: str) -> bool:
        return name in self._after_heavy

    def outside(self, scope: str) -> Emitter:
        """Writes sizes on the host, in 64 bits, so that a huge index cannot wrap around."""
        return self._outside.within(self._build.within(scope, None, self._gate))

    def inside(self, scope: str) -> Emitter:
        return self._inside.within(self._build.within(scope, self.cluster, self._gate))

    def check(self, scope: str, holds: Sequence[Size], message: Sequence[str | Size]) -> list[str]:
        """The control inputs that make a node wait for a check on the host."""
        emit = self.outside(scope)
        flags = [emit.flag(condition) for condition in holds if condition != 1]
        if not flags:
            return list(self._gate)
        flag = functools.reduce(functools.partial(emit.op, "LogicalAnd"), flags)
        return [emit.node("Assert", flag, list(message), name="in_range", controls=self._gate).name]

    def tensor(self, ref: TensorRef) -> TensorRef:
        """The same value, where the host can read it."""
        todo, needed = [ref], set()
        while todo:
            source = todo.pop()
            name = source.node
            if name in self.members and name not in self._copyable:
                self._require_split(source)
            elif name in self.members and name not in self._copies and name not in needed:
                needed.add(name)
                todo += () if _measures(self.members[name]) else self.members[name].inputs
        for name in sorted(needed, key=self._positions.__getitem__):
            self._copies[name] = self._copy(self.members[name])
        return self._copied(ref)

    def entry(self, ref: TensorRef, index: tuple[int, ...], shape: tuple[int, ...]) -> Size:
        """One element of an integer tensor of this shape."""
        while True:
            position = int(np.ravel_multi_index(index, shape)) if index else 0
            known = self._shapes[ref].ints or ()
            if position < len(known) and (number := known[position]) is not None:
                return number
            node = self._build.graph[ref.node]
            if not index or node.op != "Pack" or node.attr("axis") != 0 or node.controls:
                return fixed(SizeSource("element", self.tensor(ref), position, shape), Interval())
            ref, index, shape = node.inputs[index[0]], index[1:], shape[1:]

    def extent(self, ref: TensorRef, axis: int, rank: int) -> Size:
        """The size of one axis of a tensor."""
        if (size := self._readable(ref, axis, rank)) is not None:
            return size
        self._require_split(ref)
        shape = self.inside(ref.node).op("Shape", ref, out_type=DType.INT64)
        return fixed(SizeSource("element", shape, axis, (rank,)))

    def _readable(self, ref: TensorRef, axis: int, rank: int) -> Size | None:
        """That size in terms of what the host has before the cluster runs, if it can be had."""
        sizes = self._symbols[ref].sizes
        size = sizes[axis] if sizes else fixed(SizeSource("dimension", ref, axis, (rank,)))
        assert size is not None
        found = {
            source: self.known_extents.get((source.tensor, source.position))
            if source.tensor.node in self.members
            else fixed(source)
            for atom in all_atoms([size])
            if (source := atom.source)
        }
        known = {source: value for source, value in found.items() if value is not None}
        return substituted(size, known.__getitem__) if len(known) == len(found) else None

    @functools.cached_property
    def _symbols(self) -> Shapes:
        """The members' shapes, with a symbol for each size that enters or that no rule explains."""
        shapes = Shapes(self._build.graph)
        for node in self.members.values():
            for ref in (ref for ref in node.inputs if ref.node not in self.members):
                shapes.assume(ref, with_symbols(ref, self._shapes[ref]))
            for port, known in enumerate(shapes.add(node)):
                shapes.assume(node.output(port), with_symbols(node.output(port), known))
        return shapes

    def _require_split(self, ref: TensorRef) -> None:
        if not self._may_split:
            raise NeedsSplit(ref)

    def _can_copy(self, node: Node) -> bool:
        facts = node.facts
        if facts is None or facts.is_stateful or not facts.cpu_kernel or is_heavy(node):
            return False
        if node.op in PLACEHOLDER_OPS:  # A copy would not see what is fed.
            return False
        inner = [ref for ref in node.inputs if ref.node in self.members]
        if not _measures(node) or not inner:
            return all(ref.node in self._copyable for ref in inner)
        rank = self._shapes[inner[0]].rank
        if node.op == "ShapeN" or rank is None:
            return False
        sizes = (self._readable(inner[0], axis, rank) for axis in range(rank))
        return node.op == "Rank" or None not in sizes

    def _copied(self, ref: TensorRef) -> TensorRef:
        return self._copies[ref.node].output(ref.port) if ref.node in self._copies else ref

    def _copy(self, node: Node) -> Node:
        emit = self.outside(node.name)
        build = emit.build
        if _measures(node) and node.inputs[0].node in self.members:
            rank = self._shapes[node.inputs[0]].rank or 0
            if node.op == "Rank":
                return build.nodes[build.const(rank, name="on_host").node]
            sizes = [self.extent(node.inputs[0], axis, rank) for axis in range(rank)]
            value = emit.scalar(product(sizes)) if node.op == "Size" else emit.vector(sizes)
            return build.node("Cast", value, name="on_host", DstT=node.attr("out_type"))
        inputs = tuple(map(self._copied, node.inputs))
        is_first = inputs == node.inputs
        copy = node.with_attrs(without=(CLUSTER, ALREADY_CLUSTERED, COMPILE, "_class")).replace(
            name=build.fresh_name("on_host"), inputs=inputs, controls=self._gate if is_first else ()
        )
        return build.add(copy)

    @functools.cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.members)}

    @functools.cached_property
    def _gate(self) -> tuple[str, ...]:
        """A node that runs exactly when the cluster is about to, if the graph needs one.

        Without it the host's work would be in the wrong frame, or would run, and perhaps fail,
        in a branch not taken. All members are alike in deadness, so the first one's inputs do.
        """
        graph = self._build.graph
        build = self._build.within(self.cluster)
        controls = (name for node in self.members.values() for name in node.controls)
        waits = dict.fromkeys(name for name in controls if name not in self.members)
        if graph.nodes_with_op(*SWITCH_OPS, *ENTER_OPS):
            for ref in next(iter(self.members.values())).inputs:
                # A control edge from a Switch is live on both of its sides.
                is_switch = graph[ref.node].op in SWITCH_OPS
                waits[
                    build.node("Identity", ref, name="branch").name if is_switch else ref.node
                ] = None
        return (build.node("NoOp", name="ready", controls=list(waits)).name,) if waits else ()
