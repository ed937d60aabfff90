"""Grows clusters by contracting the edges between them, in TensorFlow's three phases."""

from __future__ import annotations

import enum
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ....analysis.deadness import deadness
from ....analysis.placement import SHAPE_OPS
from ....analysis.predicates import Formula
from ....graph import FunctionRef, Graph, Node
from ....graph.facts import NEXT_ITERATION_OPS
from .cycles import CycleGraph

_SCOPE = "_XlaInternalScope"


class Hindrance(enum.Enum):
    """Why two neighbouring groups cannot be one cluster."""

    DEADNESS = enum.auto()
    SCOPE = enum.auto()
    SIZE = enum.auto()
    VARIABLES = enum.auto()
    CYCLE = enum.auto()


@dataclass(eq=False, slots=True)
class PartialCluster:
    """Candidates that have been joined so far."""

    members: list[Node]
    vertex: int
    deadness: Formula
    scope: object
    writes: int
    """One bit for each of its members that writes a variable."""
    reads_after: int
    """The bits of all writers that have a path to one of its readers."""

    @property
    def lone(self) -> Node | None:
        return self.members[0] if len(self.members) == 1 else None

    def hindrance_to(self, later: PartialCluster, max_size: int) -> Hindrance | None:
        """Cycles aside, which only the cycle graph knows of."""
        if self.deadness is not later.deadness:
            return Hindrance.DEADNESS
        if self.scope and later.scope and self.scope != later.scope:
            return Hindrance.SCOPE
        if max_size and len(self.members) + len(later.members) > max_size:
            return Hindrance.SIZE
        # A cluster reads all its variables when it starts, so it would miss its own write.
        return Hindrance.VARIABLES if self.writes & later.reads_after else None


def contract_edges(
    graph: Graph,
    candidates: Sequence[Node],
    cycles: CycleGraph,
    vertices: Mapping[str, int],
    max_size: int,
) -> dict[str, PartialCluster]:
    """Each candidate's group, once no two neighbouring groups can be joined."""
    alive, accesses = deadness(graph), _variable_accesses(graph)
    groups: list[PartialCluster | None] = [None] * len(cycles)
    for node in candidates:
        vertex, scope = vertices[node.name], node.attrs.get(_SCOPE)
        access = accesses.get(node.name, (0, 0))
        groups[vertex] = PartialCluster([node], vertex, alive.of(node.name), scope, *access)

    def into_shape_op(source: PartialCluster, target: PartialCluster) -> bool:
        """Joined to its producer, a shape op lets a few numbers leave in place of a tensor."""
        return target.lone is not None and target.lone.op in SHAPE_OPS

    def is_not_incidental(source: PartialCluster, target: PartialCluster) -> bool:
        """A closing NoOp or a step counter would tie together work that is better kept apart."""
        return not _is_final_no_op(graph, target.lone) and not _is_counter(graph, source.lone)

    contraction = _Contraction(cycles, groups, vertices, max_size)
    for wanted in (into_shape_op, is_not_incidental, lambda source, target: True):
        contraction.run_phase(wanted)
    return {node.name: group for node in candidates if (group := groups[vertices[node.name]])}


@dataclass(frozen=True)
class _Contraction:
    cycles: CycleGraph
    groups: list[PartialCluster | None]
    """By the first vertex of every candidate."""
    vertices: Mapping[str, int]
    max_size: int

    def run_phase(self, wanted: Callable[[PartialCluster, PartialCluster], bool]) -> None:
        groups = self.groups
        standing = [group.vertex for at, group in enumerate(groups) if group and group.vertex == at]
        for vertex in self.cycles.by_descending_rank(standing):
            for successor in self.cycles.successors(self._group(vertex).vertex):
                source, target = self._group(vertex), groups[successor]
                if not (target and wanted(source, target)):
                    continue
                if not source.hindrance_to(target, self.max_size):
                    self._try_joining(source, target)

    def _group(self, vertex: int) -> PartialCluster:
        group = self.groups[vertex]
        assert group
        return group

    def _try_joining(self, source: PartialCluster, target: PartialCluster) -> None:
        survivor = self.cycles.contract(source.vertex, target.vertex)
        if survivor is None:
            return
        if len(source.members) < len(target.members):
            source, target = target, source
        source.vertex = survivor
        source.members += target.members
        source.scope = source.scope or target.scope
        source.writes |= target.writes
        source.reads_after |= target.reads_after
        for node in target.members:
            self.groups[self.vertices[node.name]] = source


def _is_final_no_op(graph: Graph, node: Node | None) -> bool:
    return node is not None and node.op == "NoOp" and not graph.consumers(node.name)


def _is_counter(graph: Graph, node: Node | None) -> bool:
    if node is None or node.op not in ("AssignAddVariableOp", "AssignSubVariableOp"):
        return False
    step = graph.constant(node.inputs[-1]) if node.inputs else None
    return step is not None and step.dtype.is_integer and step.shape == ()


def _variable_accesses(graph: Graph) -> dict[str, tuple[int, int]]:
    """The `writes` and `reads_after` of each node that touches a variable."""
    accesses: dict[str, tuple[int, int]] = {}
    written: dict[str, int] = {}
    for node in graph.order:
        access = _access(graph, node)
        if not access and not written:
            continue
        before = 0
        for source in node.sources:
            before |= written.get(source, 0)
        own = 1 << len(accesses) if "write" in access else 0
        if access:
            accesses[node.name] = own, before if "read" in access else 0
        if (before or own) and node.op not in NEXT_ITERATION_OPS:
            written[node.name] = before | own
    return accesses


def _access(graph: Graph, node: Node) -> str:
    """`read`, `write`, `read_write` or nothing. TensorFlow assumes that any function does both."""
    facts = node.facts
    if graph.functions and (
        node.op in graph.functions or any(isinstance(v, FunctionRef) for v in node.attrs.values())
    ):
        return "read_write"
    return facts.resource[1] if facts and facts.resource[:1] == ("variable",) else ""
