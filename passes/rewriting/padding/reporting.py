"""A walk as decisions, edge labels and records for the node panel."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ....graph import Graph, Node, TensorRef, TensorType
from ....graph.ports import output_ports
from ....ops.padding import Buffer, Dimension
from ....ops.padding.context import origin_of
from ....ops.sizes.polynomials import Size, product, total
from ...base import Decision, Fold, PassResult
from .records import BoundedAxis, BoundedOutput, BoundedValue, Meter, tensors_behind
from .scope import Padder

_SMALLEST_FOLD = 4
_MOST_SIZES = 8


@dataclass
class PaddingReport:
    graph: Graph
    """The pass's result."""
    decisions: list[Decision] = field(default_factory=list)
    types: dict[TensorRef, TensorType] = field(default_factory=dict)
    folds: list[Fold] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)

    def add(self, scope: Padder, typical: Callable[[Size], Size] = lambda extent: extent) -> None:
        """Adds one walk. `typical` gives the number to show for an extent that depends on a
        bucket."""
        for rewrite in scope.rewrites:
            outputs = [_shown(x, typical) for x in rewrite.outputs if x and x.is_bounded]
            originals = [x for x in rewrite.outputs if x and x.is_bounded]
            self.types |= {x.ref: x.type for x in outputs if x.ref.node in self.graph}
            records = map(_record, originals, outputs)
            kept = tuple(r for r in records if all(ref.node in self.graph for ref in r.needs))
            if kept and kept[0].tensor.node in self.graph:
                self.details[kept[0].tensor.node] = kept
            added = tuple(name for name in rewrite.added if name in self.graph)
            if len(added) >= _SMALLEST_FOLD:
                self.folds.append(Fold(f"padding for {rewrite.node.op}", added))
        self.decisions += _decisions(scope, self.graph, None, typical)

    def result(self) -> PassResult:
        decisions, folds = tuple(self.decisions), tuple(self.folds)
        return PassResult(
            self.graph, decisions, types=self.types, folds=folds, details=self.details
        )


def value_bounds(scope: Padder) -> dict[str, BoundedValue]:
    """By node: the bounds that value inference found for sizes."""
    return {
        ref.node: BoundedValue(bound)
        for ref, value in scope.values.answers.items()
        if not ref.port and value.dtype.is_integer and value.dynamic.size <= _MOST_SIZES
        if value.constant is None and (bound := value.bound) is not None
    }


def meter_of(scope: Padder, nodes: Iterable[Node], readable: Callable[[TensorRef], bool]) -> Meter:
    """Over the tensors whose sizes follow from those that can be read."""
    graph = scope.graph
    computed = (node for node in nodes if node.inputs)
    refs = (
        n.output(port) for n in computed for port in range(len(output_ports(n, graph.functions)))
    )
    buffers = [
        buffer
        for buffer in map(scope.buffer, refs)
        if buffer and all(map(readable, tensors_behind((*buffer.sizes, *buffer.extents))))
    ]
    return Meter(
        total(product(x.sizes) for x in buffers), total(product(x.extents) for x in buffers)
    )


def _shown(x: Buffer, typical: Callable[[Size], Size]) -> Buffer:
    dims = (Dimension(dim.size, typical(dim.extent)) if dim.is_bounded else dim for dim in x.dims)
    return x.held_in(x.ref, dims)


def _record(x: Buffer, shown: Buffer) -> BoundedOutput:
    axes = (
        BoundedAxis(axis, str(extent) if isinstance(extent, int) else "its bucket", origin_of(size))
        for axis, (size, extent) in enumerate(zip(x.sizes, shown.extents, strict=True))
        if axis in x.bounded_axes
    )
    return BoundedOutput(x.ref, tuple(axes), x.dims)


def _decisions(
    scope: Padder, graph: Graph, function: str | None, typical: Callable[[Size], Size]
) -> Iterator[Decision]:
    body = graph.body(function) if function else graph
    for rewrite in scope.rewrites:
        name = rewrite.node.name
        outputs = [str(_shown(x, typical).type) for x in rewrite.outputs if x and x.is_bounded]
        notes = [*rewrite.notes, *([f"its result is {', '.join(outputs)}"] if outputs else [])]
        added = tuple(item for item in rewrite.added if item in body)
        if notes or added:
            stays = name in body
            yield Decision(
                name,
                "; ".join(notes) or "reads run-time sizes",
                applied=True,
                read=(name,) if stays else (),
                removed=() if stays else (name,),
                added=added,
                function=function,
            )
        for called in scope.calls[name].padders if name in scope.calls else ():
            if called.new_function in graph.functions:
                yield from _decisions(called, graph, called.new_function, typical)
