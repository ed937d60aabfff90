"""The host's side of one cluster."""

import functools
from collections.abc import Sequence

from ...graph import Builder, DType, Node, TensorRef
from ...graph.attributes import ALREADY_CLUSTERED, CLUSTER, COMPILE
from ...graph.facts import ENTER_OPS, PLACEHOLDER_OPS, SWITCH_OPS
from ..analysis.calls import FUNCTIONAL_OPS
from ..analysis.shapes import Shapes
from .extents import Axis, summands
from .integers import Integer, Integers, Truth

_MAX_SUMMANDS = 64
_METADATA = ("Shape", "ShapeN", "Size", "Rank")


class NeedsSplit(Exception):
    """The host would have to wait for a tensor that the cluster itself computes."""

    def __init__(self, tensor: TensorRef) -> None:
        super().__init__(tensor)
        self.tensor = tensor


def is_product(op: str) -> bool:
    return any(word in op for word in ("MatMul", "Conv", "Einsum"))


def is_heavy(node: Node) -> bool:
    """Work that is the reason to compile at all, and so never moves to the host."""
    return node.op in FUNCTIONAL_OPS or is_product(node.op)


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


class Host:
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
        self.known_extents: dict[Axis, Integer] = {}
        """Sizes that have already been worked out on the host."""
        self.same_extents: dict[Axis, Axis] = {}
        """Axes that a rewrite has found to be as long as an earlier one."""
        self._build, self._shapes, self._may_split = build, shapes, may_split
        self._copies: dict[str, Node] = {}
        self._copyable: set[str] = set()
        self._fed: set[str] = set()
        self._after_heavy: set[str] = set()
        for node in self.members.values():
            if self._can_copy(node):
                self._copyable.add(node.name)
            if node.op not in _METADATA and any(map(self.is_fed, node.inputs)):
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

    def outside(self, scope: str) -> Integers:
        return Integers(self._build.within(scope, None, self._gate))

    def inside(self, scope: str) -> Integers:
        return Integers(self._build.within(scope, self.cluster, self._gate))

    def check(self, scope: str, holds: Truth, message: Sequence[str | Integer]) -> list[str]:
        """The control inputs that make a node wait for a check on the host."""
        if holds is True:
            return list(self._gate)
        build = self.outside(scope).build
        check = build.node("Assert", holds, message, name="in_range", controls=self._gate)
        return [check.name]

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
                todo += () if self.members[name].op in _METADATA else self.members[name].inputs
        for name in sorted(needed, key=self._positions.__getitem__):
            self._copies[name] = self._copy(self.members[name])
        return self._copied(ref)

    def entry(self, ref: TensorRef, *index: int) -> Integer:
        """One element of an integer tensor."""
        while True:
            known = self._shapes[ref]
            if known.value is not None:
                return int(known.value[index])
            if len(index) == 1 and known.ints and (entry := known.ints[index[0]]) is not None:
                return entry
            node = self._build.graph[ref.node]
            if not index or node.op != "Pack" or node.attr("axis") != 0 or node.controls:
                return self.outside(f"{ref.node}/on_host").entry(self.tensor(ref), index)
            ref, index = node.inputs[index[0]], index[1:]

    def extent(self, ref: TensorRef, axis: int) -> Integer:
        """The size of one axis of a tensor."""
        integers = self.outside(f"{ref.node}/on_host")
        if (ref, axis) not in self.known_extents:
            terms = self._trace(ref, axis)
            if terms is None:
                self._require_split(ref)
                shape = self.inside(ref.node).build.op("Shape", ref, out_type=DType.INT64)
                return integers.entry(shape, [axis])
            known = {term: self._known_extent(*term) for term in terms}
            sizes = (integers.extent(*t) if (size := known[t]) is None else size for t in terms)
            self.known_extents[ref, axis] = functools.reduce(integers.add, sizes)
        return self.known_extents[ref, axis]

    def _known_extent(self, ref: TensorRef, axis: int) -> Integer | None:
        shape = self._shapes[ref].shape
        return self.known_extents.get((ref, axis), shape[axis] if shape else None)

    def _trace(self, ref: TensorRef, axis: int) -> list[Axis] | None:
        """Axes that are known or lie outside the cluster, and whose sizes add up to this one's."""
        todo, terms = [(ref, axis)], []
        while todo:
            ref, axis = todo.pop()
            if ref.node not in self.members or self._known_extent(ref, axis) is not None:
                terms.append((ref, axis))
                continue
            same = self.same_extents.get((ref, axis))
            node = self.members[ref.node]
            found = [same] if same else summands(node, ref.port, axis, self._shapes)
            if found is None or len(terms) > _MAX_SUMMANDS:
                return None
            todo += found
        return terms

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
        if node.op not in _METADATA or not inner:
            return all(ref.node in self._copyable for ref in inner)
        rank = self._shapes[inner[0]].rank
        if node.op == "ShapeN" or rank is None:
            return False
        return node.op == "Rank" or all(self._trace(inner[0], axis) for axis in range(rank))

    def _copied(self, ref: TensorRef) -> TensorRef:
        return self._copies[ref.node].output(ref.port) if ref.node in self._copies else ref

    def _copy(self, node: Node) -> Node:
        integers = self.outside(node.name)
        build = integers.build
        if node.op in _METADATA and node.inputs[0].node in self.members:
            rank = self._shapes[node.inputs[0]].rank or 0
            if node.op == "Rank":
                return build.nodes[build.const(rank, name="on_host").node]
            sizes = [self.extent(node.inputs[0], axis) for axis in range(rank)]
            value = integers.vector(sizes, "shape")
            value = build.op("Prod", value, 0) if node.op == "Size" else value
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
        in a branch not taken. All members are alike in liveness, so the first one's inputs do.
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
