"""The graphs that a recording holds, and workloads for them from its signatures."""

import contextlib
import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...analysis.dependence.lineage import Lineage
from ...analysis.dependence.relation import Aspect, CallSite, Fact
from ...analysis.must_be_const import must_be_const
from ...formats import Model, Selection, from_graphdef
from ...formats.files import blaming
from ...formats.recording import Argument, Occurrence, Recording
from ...formats.tensorflow.messages import GraphDef
from ...graph import DType, Graph, JitscopeError, NDArray, Node, ShapeAttr, TensorRef
from ...graph.tensors import static_shape
from ...graph.wording import counted
from ...ops import Trait, has_trait
from ...ops.core.dims import compatible
from ...passes import PassChoice

_MOST_STEPS = 64
_ZEROS = (
    "The recording holds no weights and no data, so zeros stand in for all but the small values "
    "that XLA needs."
)


@dataclass(frozen=True)
class RecordedGraph:
    graph: Graph
    inputs: dict[str, str]
    """The placeholder of each argument."""

    def consumer_of(self, argument: str) -> Node | None:
        """The op that needs an argument's value at compile time."""
        marked, placeholder = must_be_const(self.graph), self.inputs.get(argument, "")
        if placeholder not in marked:
            return None
        operand = marked.operand(placeholder)
        return (self.graph.body(operand.function) if operand.function else self.graph)[operand.node]

    @functools.cached_property
    def sized_by_data(self) -> dict[str, Node]:
        """By argument, or by an empty name for none: an op whose result's size its values set."""
        found, lineage, sites = dict[str, Node](), Lineage(False), [CallSite(self.graph)]
        arguments = {placeholder: name for name, placeholder in self.inputs.items()}
        for site in sites:
            for node in site.graph:
                entered = (site.enter(node.name, name) for name in node.function_names)
                sites += [inner for inner in entered if inner not in sites]
                if has_trait(node.op, Trait.SIZED_BY_DATA):
                    trails = lineage.feeds(Fact(site, node.output(), Aspect.SHAPE))
                    fed = [t.source.ref.node for t in trails if t.source.aspect is Aspect.VALUE]
                    for name in [arguments[n] for n in fed if n in arguments] or [""]:
                        found.setdefault(name, node)
        return found


def graph_of(recording: Recording, items: Sequence[Occurrence]) -> RecordedGraph | None:
    """The graph of the first of these that has one."""
    trace = next((item.trace for item in items if item.trace in recording.graphs), None)
    if trace is None:
        return None
    saved, content = recording.graphs[trace]
    with blaming(f"{trace}.pb"):
        return _parsed(content, tuple(saved.inputs.items()), saved.outputs)


@functools.lru_cache(16)
def _parsed(
    content: bytes, inputs: tuple[tuple[str, str], ...], outputs: tuple[str, ...]
) -> RecordedGraph:
    graph = from_graphdef(GraphDef.FromString(content))
    return RecordedGraph(graph.replace(outputs=tuple(map(TensorRef.parse, outputs))), dict(inputs))


def recorded_program(recording: Recording, function: str) -> tuple[Model, Selection, PassChoice]:
    """The graph of a function that takes most of its recorded signatures, with those as feeds."""
    items = [
        item
        for item in recording.occurrences
        if item.function.id == function and item.event != "trace" and "backward" not in item.part
    ]
    traces = {item.trace: item for item in items if item.trace in recording.graphs}
    graphs = {item: found for item in traces.values() if (found := graph_of(recording, [item]))}
    if not graphs:
        raise JitscopeError("The recording holds no graph of that function.")
    options = []
    for first, own in graphs.items():
        alike = {i.arguments: i for i in items if _python(i) == _python(first)}.values()
        twins = [graphs[item].graph for item in graphs if _python(item) == _python(first)]
        general = RecordedGraph(_generalised(own, twins), own.inputs)
        fed = (_feeds(general, item) for item in alike)
        options.append((general, [feeds for feeds in fed if feeds is not None]))
    chosen, steps = max(options, key=lambda option: len(option[1]))
    name, total = items[0].function.name, len({item.arguments for item in items})
    caveat = ""
    if len(steps) < total:
        caveat = f"This graph takes {len(steps):,} of the {total:,} signatures that {name} got."
    elif chosen.sized_by_data and any(item.operands for item in items):
        caveat = "The sizes in this graph depend on data, which the recording does not hold."
    steps = steps[:_MOST_STEPS]
    notes = (f"The workload is {counted(len(steps), 'recorded signature')}.", _ZEROS)
    model = Model(
        name, "recorded graph", chosen.graph, notes=notes, caveat=caveat, code=recording.code
    )
    feeds = {f"{n}/{key}": value for n, step in enumerate(steps) for key, value in step.items()}
    is_clustered = any(item.part.startswith("cluster") for item in items)
    choice = PassChoice("tensorflow" if is_clustered else "jit-compile")
    return model, Selection(feeds=feeds or None), choice


def _python(item: Occurrence) -> list[Argument]:
    return [argument for argument in item.arguments if argument.kind != "tensor"]


def _generalised(own: RecordedGraph, twins: Sequence[Graph]) -> Graph:
    """The graph with unknown sizes on each axis where another trace differs in nothing else."""
    graph, placeholders = own.graph, set(own.inputs.values())

    def computation(other: Graph) -> list[object]:
        """By position, since a captured tensor is named by a running number."""
        at = {name: number for number, name in enumerate(other.nodes)}
        return [
            (node.op, node.attrs, [(at.get(ref.node), ref.port) for ref in node.inputs])
            for node in other
            if node.name not in placeholders
        ]

    for twin in (twin for twin in twins if computation(twin) == computation(own.graph)):
        for name in placeholders & twin.nodes.keys():
            old, new = (side[name].get("shape", ShapeAttr(None)).shape for side in (graph, twin))
            if old and new and old != new and len(old) == len(new):
                shape = tuple(a if a == b else None for a, b in zip(old, new, strict=True))
                graph = graph.edited([graph[name].with_attrs({"shape": ShapeAttr(shape)})])
    return graph


def _feeds(recorded: RecordedGraph, item: Occurrence) -> dict[str, NDArray] | None:
    """None if the signature does not fit the graph."""
    arguments, feeds = {argument.name: argument for argument in item.arguments}, {}
    for name, placeholder in recorded.inputs.items():
        node, argument = recorded.graph.nodes.get(placeholder), arguments.get(name)
        if node is None or argument is None or node.op != "Placeholder":
            return None
        dtype, declared = node.attr("dtype"), node.get("shape", ShapeAttr(None)).shape
        shape = static_shape(argument.shape)
        if shape is None or not compatible(declared, shape) or not _is_typed(dtype, argument):
            return None
        value = np.zeros((), dtype.numpy) if dtype.numpy.kind != "O" else np.array(b"", object)
        with contextlib.suppress(ValueError):
            value = np.array(json.loads(argument.value or ""), dtype.numpy).reshape(shape)
        feeds[placeholder] = np.broadcast_to(value, shape)
    return feeds


def _is_typed(dtype: DType, argument: Argument) -> bool:
    if dtype in (DType.RESOURCE, DType.VARIANT):
        return False
    return argument.dtype == ("string" if dtype is DType.STRING else dtype.numpy.name)
