"""Finds the chains of one body, and puts them in the place of the original nodes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from ....analysis.shapes import Shapes
from ....graph import Graph, Node, TensorRef
from ....graph.ports import output_ports
from ....ops.nn.convolution import FILTER_GRADIENT_OPS
from ...base import Decision, Declined, Fold, PassResult
from . import convolutions
from .candidates import CONVOLUTION_OPS, read_convolution
from .cutter import Cutter, SplitBody
from .options import SpaceToBatchOptions
from .records import SplitRecord, tag
from .rules import propagate
from .split import Split, SplitResult


@dataclass
class _Visit:
    """What was decided for a convolution, or for a node with a split operand."""

    node: Node
    reasons: list[str] = field(default_factory=list)
    outcome: SplitResult | None = None
    chain: str = ""
    """The convolution that started it."""
    added: list[str] = field(default_factory=list)
    heir: str | None = None
    """The new node that takes its name: its join, or else what it became."""


def convert_body(
    graph: Graph, shapes: Shapes, options: SpaceToBatchOptions, function: str | None
) -> PassResult:
    """One sweep in topological order, so no op has to wait for a chain that starts later."""
    work = SplitBody(graph, shapes, options)
    visits: dict[str, _Visit] = {}
    for node in graph.order:
        chains = [visits[ref.node].chain for ref in node.inputs if ref in work.splits]
        if chains or node.op in CONVOLUTION_OPS:
            visits[node.name] = _visit(work, node, next(iter(chains), None))
    _join(work, visits)
    names = {visit.heir: name for name, visit in visits.items() if visit.heir}
    converted = _assemble(work, visits, names)

    def final(added: Iterable[str]) -> tuple[str, ...]:
        return tuple(names.get(name, name) for name in added)

    decisions = (_decision(v, final(v.added), converted, function) for v in visits.values())
    records = {name: _record(work, visit) for name, visit in visits.items()}
    copies = {name: names.get(copy, copy) for name, copy in work.stand_ins.items()}
    tags = {copy: tag(result) for name, copy in copies.items() if (result := records[name].result)}
    return PassResult(
        converted,
        tuple(decisions),
        tags=tags,
        folds=tuple(Fold(fold.label, final(fold.nodes)) for fold in work.folds),
        details=records | {copy: records[name] for name, copy in copies.items()},
    )


def _visit(work: SplitBody, node: Node, chain: str | None) -> _Visit:
    visit = _Visit(node)
    with work.recording() as visit.added:
        if chain:
            _continue_chain(Cutter(work, node), visit, chain)
        if node.op in CONVOLUTION_OPS and not visit.outcome:
            _start_chain(Cutter(work, node), visit)
    if visit.outcome and isinstance(visit.outcome.result, Split):
        work.splits[node.output()] = visit.outcome.result
    return visit


def _continue_chain(cutter: Cutter, visit: _Visit, chain: str) -> None:
    try:
        visit.outcome, visit.chain = propagate(cutter), chain
    except Declined as why:
        visit.reasons.append(f"stops the chain of '{chain}', since {why}")
        return
    verb = "joins" if isinstance(visit.outcome.result, Split) else "ends"
    visit.reasons.append(f"{verb} the chain of '{chain}': {visit.outcome.reason}")


def _start_chain(cutter: Cutter, visit: _Visit) -> None:
    try:
        if visit.node.op in FILTER_GRADIENT_OPS:
            raise Declined("it is a filter gradient, which can only take pieces from a chain")
        visit.outcome, visit.chain = convolutions.start(cutter), visit.node.name
    except Declined as why:
        if not any(reason.endswith(str(why)) for reason in visit.reasons):
            visit.reasons.append(f"starts no chain, since {why}")
        return
    visit.reasons.append(f"starts a chain: {visit.outcome.reason}")


def _join(work: SplitBody, visits: Mapping[str, _Visit]) -> None:
    """Gives each split tensor that is still needed whole its one join, and each node its heir."""
    graph = work.graph
    replaced = {name: visit for name, visit in visits.items() if visit.outcome}
    readers = [*(node for node in graph if node.name not in replaced), *work.build.nodes.values()]
    read = {ref for node in readers for ref in node.inputs}
    awaited = {*graph.targets, *(name for node in readers for name in node.controls)}
    for name, visit in replaced.items():
        ref, copy = visit.node.output(), work.stand_ins.get(name)
        is_result = ref in graph.outputs or not graph.consumers(name)
        if ref not in work.splits:
            visit.heir = visit.added[-1]
        elif is_result or ref in read or (name in awaited and not copy):
            with work.recording() as added:
                visit.heir = Cutter(work, visit.node).join(work.splits[ref]).node
            visit.added += added
            if is_result:
                visit.reasons.append("the chain stops here with a join, since this is a result")
        else:
            visit.heir = copy


def _assemble(work: SplitBody, visits: Mapping[str, _Visit], names: Mapping[str, str]) -> Graph:
    """The converted graph. `names` has, for each heir, the name that it takes."""
    replaced = [visit.node for visit in visits.values() if visit.outcome]
    if not replaced:
        return work.graph
    graph = work.graph.edited(work.build.nodes.values(), remove=[node.name for node in replaced])
    moved = dict(_moved_outputs(work, names))
    graph = graph.edited(reroute=moved, reroute_controls=names)
    graph = graph.edited([graph[old].replace(name=new) for old, new in names.items()], remove=names)
    results = set(graph.ends)
    operands = {ref.node for node in replaced for ref in node.inputs} - results
    unread = (name for name in operands if not graph.consumers(name))
    return graph.edited(remove=[name for name in unread if graph.constant(TensorRef(name))])


def _moved_outputs(
    work: SplitBody, names: Mapping[str, str]
) -> Iterator[tuple[TensorRef, TensorRef]]:
    """A join stands for output 0 alone. A batch normalisation's others stay on its copy."""
    for heir, name in names.items():
        yield TensorRef(heir), TensorRef(name)
        copy = work.stand_ins.get(name, heir)
        if copy != heir:
            for port in range(1, len(output_ports(work.graph[name]))):
                yield TensorRef(name, port), TensorRef(copy, port)


def _decision(
    visit: _Visit, added: tuple[str, ...], converted: Graph, function: str | None
) -> Decision:
    name = visit.node.name
    return Decision(
        name,
        "; ".join(visit.reasons),
        applied=visit.outcome is not None,
        read=(name,) if name in converted else (),
        removed=() if name in converted else (name,),
        added=tuple(item for item in added if item != name),
        function=function,
    )


def _record(work: SplitBody, visit: _Visit) -> SplitRecord:
    node, reason = visit.node, "; ".join(visit.reasons)
    if visit.outcome is None:
        return SplitRecord(node.name, reason)
    products = read_convolution(Cutter(work, node)).products if node.op in CONVOLUTION_OPS else 0
    result = work.splits.get(node.output())
    return SplitRecord(node.name, reason, result, visit.outcome.cuts, products)
