"""The fix of a `jit_compile` function, as a graph that can be called in its place."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...analysis.must_be_const import must_be_const
from ...analysis.shapes import infer_shapes
from ...graph import (
    Builder,
    Constant,
    Graph,
    JitscopeError,
    NDArray,
    Node,
    Program,
    Shape,
    ShapeAttr,
    TensorRef,
    TensorType,
    UnsupportedError,
)
from ...graph.functions import renamed_functions
from ...graph.paths import ancestors, descendants
from ...graph.tensors import static_shape
from ...ops import AbstractValue
from ...ops.sizes.polynomials import Size, as_atom
from ...ops.sizes.symbolic import evaluate
from ...passes import PassChoice, make_plan, run_graph_passes, run_pass
from ...passes.fix.bound_shapes import Bound, BoundShapesOptions, Buckets, ClusterBounds
from ...passes.fix.bound_shapes.entering import Root, bucket_table
from ...passes.fix.bound_shapes.gradients import with_summed_axes
from ...passes.registry import REWRITES, find_pass
from ...passes.tensorflow.cluster_all import ClusterAllOptions
from ...passes.tensorflow.encapsulate import Cluster, cut_clusters
from ..export import encapsulated
from ..export.freezing import is_variable_write
from .buckets import Sizes, call_seconds, compile_seconds

CHOICE = PassChoice(
    "fix-jit-compile",
    ("prune", "cluster-all", "inline-calls", *REWRITES),
    settings={
        "dynamic-windows.split_clusters": False,
        "hoist-shape-math.split_clusters": False,
        "bound-shapes.drop_in": True,
    },
)
"""All of the function stays in one cluster, which runs wholly or not at all."""

Axis = tuple[str, int]
"""An axis of a placeholder."""


@dataclass(frozen=True)
class Variation:
    """What differs between the calls of a graph."""

    groups: Sequence[Sequence[Axis]]
    """The axes that vary. Those of a group have been equal in every call."""
    values: Mapping[str, frozenset[int] | None]
    """By placeholder that XLA needs as a constant: the elements that vary, or None for any."""


class DropIn:
    """A graph whose sizes are about to be bounded.

    Sizes are counted in the order of `bounds`, where the axes of a group count as one.
    """

    def __init__(self, graph: Graph, variation: Variation) -> None:
        plan = make_plan(CHOICE).with_options("cluster-all", ClusterAllOptions(refuses=False))
        *_, last = run_graph_passes(graph, plan.first(-1))
        if len(last.after.clusters) != 1:
            raise UnsupportedError("It has no ops to compile.")
        self.graph, _ = with_summed_axes(last.after, last.after.clusters)
        """Before `bound-shapes`."""
        (self.cluster,) = cut_clusters(self.graph).values()
        sizes: dict[object, list[Bound]] = {}
        for bound in _bounds(self.graph, self.cluster, variation):
            sizes.setdefault(bound if bound.group is None else bound.group, []).append(bound)
        self.bounds = list(sizes.values())

    @functools.cached_property
    def front(self) -> Graph:
        """The part that runs on the host and gives tensors to bound, which are its outputs."""
        tensors = dict.fromkeys(alike[0].tensor for alike in self.bounds)
        outputs = tuple(ref for ref in tensors if self.graph[ref.node].op != "Placeholder")
        needed = ancestors(self.graph, [ref.node for ref in outputs])
        return Graph.of((node for node in self.graph if node.name in needed), outputs=outputs)

    def sources(self, bound: Bound) -> Collection[str]:
        """The nodes that a bounded tensor is made from, itself included."""
        return ancestors(self.graph, [bound.tensor.node])

    def dims(self, buckets: Sequence[Buckets]) -> str:
        """The bounds, as the option `bound-shapes.dims` has them."""

        def name(bound: Bound) -> str:
            return bound.tensor.node + f":{bound.index}" * (bound.kind == "axis")

        pairs = zip(self.bounds, buckets, strict=True)
        return "; ".join(f"{','.join(map(name, alike))}={chosen}" for alike, chosen in pairs)

    def padded(self, buckets: Sequence[Buckets]) -> PaddedDropIn:
        """Raises unless every bound works. Only multiples are built in; lists are fed."""
        kinds = (Buckets(multiple=chosen.multiple) for chosen in buckets)
        pairs = zip(self.bounds, kinds, strict=True)
        bounds = [[replace(bound, buckets=kind) for bound in alike] for alike, kind in pairs]
        flat = tuple(bound for alike in bounds for bound in alike)
        options = BoundShapesOptions(bounds=flat, drop_in=True)
        stage = run_pass(find_pass("bound-shapes"), self.graph, options)
        outcome = stage.result.details.get(self.cluster.name, ClusterBounds({}))
        if outcome.declined:
            raise UnsupportedError(next(iter(outcome.declined.values())), outcome.culprits[:1])
        roots = {root.bound: root for root in outcome.roots}
        return PaddedDropIn(stage.after, outcome, [[roots[b] for b in alike] for alike in bounds])

    @property
    def compile_s(self) -> float:
        return compile_seconds(self.cluster)

    def seconds(self, sizes: Sizes) -> float:
        """About how long a call of these sizes takes."""
        shapes = infer_shapes(self.graph)
        entering = {ref: shapes[ref] for ref in self.cluster.inputs}
        for alike, size in zip(self.bounds, sizes, strict=True):
            for bound in alike:
                entering[bound.tensor] = _with_size(entering[bound.tensor], bound, size)
        return call_seconds(self.cluster, entering)


def can_be_padded(program: Program) -> bool:
    """Whether every size that varies in the workload can be bounded."""
    graph, steps = program.graph, program.workload.steps
    groups: dict[Sizes, list[Axis]] = {}
    shapes, needs = {}, must_be_const(graph)
    for name in (name for name in steps[0] if all(name in step for step in steps)):
        columns = list(zip(*(step[name].shape for step in steps), strict=False))
        shapes[name] = tuple(sizes[0] if len(set(sizes)) == 1 else None for sizes in columns)
        for axis in (axis for axis, size in enumerate(shapes[name]) if size is None):
            groups.setdefault(columns[axis], []).append((name, axis))
    values = dict.fromkeys(name for name in program.workload.varying if name in needs)
    try:
        drop_in = DropIn(prepared(graph, shapes), Variation(list(groups.values()), values))
        drop_in.padded([Buckets()] * len(drop_in.bounds))
    except JitscopeError:
        return False
    return True


def prepared(
    graph: Graph, shapes: Mapping[str, Shape], values: Mapping[str, Sequence[object]] = {}
) -> Graph:
    """The graph with the shapes and flat values that its placeholders keep, and with one target.

    A target's outputs would leave its cluster, even a loop's lists. A `NoOp` has none.
    """

    def pinned(node: Node) -> Node:
        shape, dtype = shapes[node.name], node.attr("dtype")
        if node.name not in values:
            return node.with_attrs({"shape": ShapeAttr(shape)})
        value = np.reshape(np.array(values[node.name], dtype.numpy), static_shape(shape) or ())
        return node.replace(op="Const", attrs={"dtype": dtype, "value": Constant.of(value, dtype)})

    graph = graph.edited(pinned(n) for n in graph.nodes_with_op("Placeholder") if n.name in shapes)
    if not graph.targets:
        return graph
    effects = Builder(graph).node("NoOp", name="effects", controls=graph.targets)
    return graph.edited([effects]).replace(targets=(effects.name,))


def _bounds(graph: Graph, cluster: Cluster, variation: Variation) -> Iterator[Bound]:
    """Each size that enters the cluster, and follows something that varies."""
    groups = {axis: number for number, axes in enumerate(variation.groups) for axis in axes}
    varying = {*variation.values, *(name for name, _ in groups)}
    shapes, reached = infer_shapes(graph), descendants(graph, varying & graph.nodes.keys())
    for index, ref in enumerate(cluster.inputs):
        known = shapes[ref]
        if ref.node not in reached:
            continue
        for axis in (axis for axis, size in enumerate(known.shape or ()) if size is None):
            yield Bound(cluster.name, ref, "axis", axis, Buckets(), groups.get((ref.node, axis)))
        if index in cluster.constants and (shape := static_shape(known.shape)) is not None:
            elements = variation.values.get(ref.node)
            if elements is None:
                ints = known.ints or [None] * int(np.prod(shape))
                elements = frozenset(at for at, number in enumerate(ints) if number is None)
            yield from (Bound(cluster.name, ref, "value", n, Buckets()) for n in sorted(elements))


def _with_size(known: AbstractValue, bound: Bound, size: int) -> AbstractValue:
    is_axis = bound.kind == "axis"
    sizes = list((known.shape if is_axis else known.ints) or ())
    sizes[bound.index : bound.index + 1] = [size]
    if is_axis:
        return AbstractValue(TensorType(known.type.dtype, tuple(sizes)))
    return AbstractValue(known.type, entries=tuple(sizes))


class PaddedDropIn:
    """The result of `bound-shapes`. Its tables of buckets are placeholders, so they can change."""

    def __init__(
        self, graph: Graph, outcome: ClusterBounds, roots: Sequence[Sequence[Root]]
    ) -> None:
        self._meter, self._roots = outcome.meter, roots
        tables = dict.fromkeys(root.table for root in outcome.roots)
        self._tables = {ref: value for ref in tables if (value := graph.constant(ref))}
        self.table_types = {ref.node: x.dtype for ref, x in self._tables.items()}
        fed = (
            Node(ref.node, "Placeholder", attrs={"dtype": x.dtype, "shape": _any_width(x.shape)})
            for ref, x in self._tables.items()
        )
        self.graph = encapsulated(graph.edited(fed))
        self.cells = functools.cache(self._cells)

    @functools.cached_property
    def late_nodes(self) -> set[str]:
        """Those that come after the compiled function, such as the checks that need its results."""
        calls = {node.name for node in self.graph if node.function_names}
        return descendants(self.graph, calls) - calls

    @property
    def writes_variables(self) -> bool:
        return any(is_variable_write(node) for body in self.graph.all_bodies() for node in body)

    def named(self, name: str) -> Graph:
        """The graph, with this name for its compiled function, which logs and profiles show."""
        called = (function for node in self.graph for function in node.function_names)
        return renamed_functions(self.graph, dict.fromkeys(called, name))

    def tables(self, buckets: Sequence[Buckets]) -> list[NDArray]:
        """What to feed to the placeholders in `table_types`."""
        pairs = zip(self._roots, buckets, strict=True)
        rows = {(root.table, root.row): chosen for alike, chosen in pairs for root in alike}

        def table(ref: TensorRef, shape: tuple[int, ...]) -> NDArray:
            return bucket_table([rows.get((ref, n)) for n in range(int(np.prod(shape)))], shape)

        return [table(ref, x.shape[:-1]).astype(x.dtype.numpy) for ref, x in self._tables.items()]

    def _cells(self, sizes: Sizes, buckets: Sizes) -> tuple[int, int]:
        """The real cells that a call computes, and all cells."""
        numbers = {
            atom.source: number
            for alike, *own in zip(self._roots, sizes, buckets, strict=True)
            for symbol, number in zip((alike[0].size, alike[0].bucket), own, strict=True)
            if (atom := as_atom(symbol))
        }

        def count(cells: Size) -> int:
            return max(evaluate(cells, lambda source: numbers.get(source, 1)), 1)

        return (count(self._meter.real), count(self._meter.total)) if self._meter else (1, 1)


def _any_width(shape: tuple[int, ...]) -> ShapeAttr:
    return ShapeAttr((*shape[:-1], None))
