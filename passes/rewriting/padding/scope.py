"""One walk over one body, which rewrites each node that meets something bounded."""

from __future__ import annotations

import abc
import itertools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from ....analysis.dependence.constant_operands import (
    KnownBody,
    ValueOriginError,
    not_constant_error,
)
from ....analysis.must_be_const import constant_inputs
from ....analysis.shapes import Shapes
from ....analysis.shapes.knowledge import Container, with_entries
from ....analysis.shapes.nodes import infer_node
from ....analysis.values import ValueInference, ValueRange
from ....analysis.values.terms import as_terms, tightened
from ....graph import (
    Builder,
    Constant,
    DType,
    Function,
    Graph,
    JitscopeError,
    Node,
    NotConstantError,
    Shape,
    TensorRef,
    TensorType,
)
from ....graph.functions import FUNCTIONAL_OPS, as_call_op
from ....graph.ports import group_inputs, input_ports, output_ports
from ....graph.tensors import static_shape
from ....ops import AbstractValue
from ....ops.core.context import numbers
from ....ops.padding import Buffer, Dimension, PadContext
from ....ops.padding.context import (
    PADDING_RULES,
    CannotPadError,
    PaddingRule,
    Purpose,
    UnboundedError,
)
from ....ops.padding.layout import compact
from ....ops.sizes import symbolic
from ....ops.sizes.emitter import Emitter
from ....ops.sizes.polynomials import Size, SizeSource, is_fixed
from .gradients import summed_to, undone_broadcast
from .library import Library
from .records import tensors_behind
from .taints import RUN_TIME, Taint


@dataclass(frozen=True)
class PaddedNode:
    """What became of one node."""

    node: Node
    outputs: tuple[Buffer | None, ...]
    added: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Failure:
    error: JitscopeError
    sizes: tuple[Size, ...]
    """The run-time sizes of the outermost body that the node could not take."""
    taint: Taint


class FollowedCall(Protocol):
    """A node that runs functions, once their bodies have been walked."""

    taint: Taint

    @property
    def padders(self) -> Sequence[Padder]: ...

    def results(self, scope: Padder, port: int) -> Sequence[ValueRange]: ...


class Padder(abc.ABC):
    """The walk over one body. New and changed nodes gather in `build`, and a node that cannot be
    rewritten is a `Failure`. `control_flow.FunctionPadder` completes it."""

    def __init__(
        self, graph: Graph, library: Library, purpose: Purpose = Purpose.COMPILING
    ) -> None:
        self.graph = graph
        self.library = library
        self.purpose = purpose
        self.bucketed = purpose is not Purpose.COMPILING
        self.build = Builder(graph)
        self.emit = Emitter(self.build)
        self.values = ValueInference(graph, self)
        self.shapes = Shapes(graph)
        """Static shapes of the padded tensors, keyed by their new names."""
        self.sites: tuple[KnownBody, ...] = ()
        self.new_function: str | None = None
        """For a function's body, the name of its rewritten version."""
        self.reserved: Collection[str] = ()
        """Nodes that must give up their names if anything bounded is behind them."""
        self.renamed: dict[str, str] = {}
        self.rewrites: list[PaddedNode] = []
        self.failures: list[Failure] = []
        self.calls: dict[str, FollowedCall] = {}
        self.functions: dict[str, Function] = {}
        """The functions that were rewritten for this body, at any depth."""
        self._held: dict[TensorRef, TensorRef] = {}
        self._buffers: dict[TensorRef, Buffer | None] = {}
        self._taints: dict[TensorRef, Taint] = {}
        self._given: dict[TensorRef, ValueRange] = {}
        self._operands: dict[TensorRef, TensorRef] = {}
        """For the rule that is running: the original tensor behind each operand."""

    @abc.abstractmethod
    def rewrite_functional(self, op: PadContext) -> tuple[Buffer | None, ...]:
        """Rewrites a call, a loop or a conditional, and records it in `calls`."""

    def inner(self, caller: Node, function: str) -> Padder:
        scope = type(self)(self.graph.body(function), self.library, self.purpose)
        scope.sites = (*self.sites, KnownBody(scope.graph, scope.is_known, function, caller))
        return scope

    def held(self, ref: TensorRef) -> TensorRef:
        """The tensor that stands for one of the original graph's."""
        return self._held.get(ref, ref)

    def known(self, ref: TensorRef) -> AbstractValue:
        return self.shapes[self.held(ref)]

    def buffer(self, ref: TensorRef) -> Buffer | None:
        if ref not in self._buffers:
            self._buffers[ref] = static_buffer(self.held(ref), self.known(ref).type)
        return self._buffers[ref]

    def is_bounded(self, ref: TensorRef) -> bool:
        buffer = self._buffers.get(ref)
        return buffer is not None and buffer.is_bounded

    def list_dims(self, ref: TensorRef) -> tuple[Dimension, ...]:
        """The dimensions of a bounded list; none for anything else."""
        buffer = self._buffers.get(ref)
        return buffer.dims if buffer and buffer.is_list else ()

    def bound_list(self, ref: TensorRef, dims: Sequence[Dimension]) -> None:
        """Says of a list that has entered or settled which of its sizes are bounded."""
        if dims:
            self._buffers[ref] = Buffer(self.held(ref), DType.VARIANT, tuple(dims))

    def taint(self, *refs: TensorRef) -> Taint:
        return frozenset().union(*(self._taints.get(ref, RUN_TIME) for ref in refs))

    def is_run_time(self, ref: TensorRef) -> bool:
        return bool(self.taint(ref))

    def is_known(self, ref: TensorRef) -> bool:
        return not self.taint(ref)

    def given(self, ref: TensorRef) -> ValueRange | None:
        return self._given.get(ref)

    def results(self, ref: TensorRef) -> Sequence[ValueRange]:
        call = self.calls.get(ref.node)
        return call.results(self, ref.port) if call else ()

    def enter(
        self,
        ref: TensorRef,
        what: Buffer | AbstractValue,
        taint: Taint,
        value: ValueRange | None = None,
    ) -> None:
        """Declares a tensor that is not computed here."""
        self._taints[ref] = taint
        if value is not None:
            self._given[ref] = value
        if isinstance(what, Buffer):
            self._hold(ref, what)
        else:
            self.shapes.assume(ref, what)

    def context(self, node: Node) -> PadContext:
        """The context that writes nodes under the name of `node`."""
        self.emit.build = self.build.within(node.name, self.build.cluster, self.build.anchors)
        return PadContext(node, self.emit, self, self.purpose)

    def compacted(self, op: PadContext, ref: TensorRef) -> Buffer:
        buffer = self.buffer(ref)
        if buffer is None:
            raise op.unsupported(f"the rank of '{ref.short}' is unknown. Set its shape")
        return compact(op, buffer)

    def visit_all(self, nodes: Iterable[Node]) -> Padder:
        for node in nodes:
            if node.output() not in self._taints:
                self._visit(as_call_op(self.graph, node))
        return self

    @property
    def is_changed(self) -> bool:
        return bool(self.rewrites)

    def _visit(self, node: Node) -> None:
        count = len(self.build.nodes)
        op = self.context(node)
        try:
            outputs, taint = self._rewrite(op)
        except JitscopeError as error:
            self._fail(node, error)
            return
        if outputs or len(self.build.nodes) > count:
            newest = itertools.islice(reversed(self.build.nodes), len(self.build.nodes) - count)
            added = tuple(name for name in newest if name != node.name)[::-1]
            self.rewrites.append(PaddedNode(node, outputs, added, tuple(dict.fromkeys(op.notes))))
        for port in range(len(output_ports(node, self.graph.functions))):
            self._taints[node.output(port)] = taint

    def _rewrite(self, op: PadContext) -> tuple[tuple[Buffer | None, ...], Taint]:
        node = op.node
        taint = self.taint(*node.inputs)
        is_affected = not self.bucketed or bool(taint - RUN_TIME)
        if node.op in FUNCTIONAL_OPS and is_affected:
            outputs = self.rewrite_functional(op)
            taint |= self.calls[node.name].taint if node.name in self.calls else RUN_TIME
        elif is_affected:
            outputs, taint = self._by_rule(op)
        else:
            outputs = self._copy(node, list(map(self.held, node.inputs)))
        if node.name in self.reserved and any(x and x.is_list for x in outputs):
            raise op.unsupported("a bounded TensorList cannot leave its cluster")
        if node.facts and node.facts.is_metadata and not any(map(self.is_bounded, node.inputs)):
            taint = frozenset()
        if node.facts is None or node.facts.is_stateful or node.op in _UNKNOWABLE_OPS:
            taint |= RUN_TIME
        return outputs, taint

    def _by_rule(self, op: PadContext) -> tuple[tuple[Buffer | None, ...], Taint]:
        node, entry = op.node, PADDING_RULES.get(op.node.op)
        if summed := self._summed_gradient(op):
            return self._settled(op, [summed]), self.taint(*node.inputs)
        wanted = [s for s in constant_inputs(self.graph, node) if self.is_run_time(node.inputs[s])]
        fixed = {slot: ref for slot in wanted if (ref := self._as_fixed(node.inputs[slot]))}
        taint = self.taint(*(ref for slot, ref in enumerate(node.inputs) if slot not in fixed))
        varying = [node.inputs[slot] for slot in wanted if slot not in fixed]
        if self.bucketed:
            varying = [ref for ref in varying if self.taint(ref) - RUN_TIME]
        ports = zip(input_ports(node), node.inputs, strict=True)
        labels = {port.arg for port, ref in ports if ref in varying}
        is_bounded = any(map(self.is_bounded, node.inputs))
        is_needed = is_bounded or (self.bucketed and bool(varying))
        # A Where of constants is folded, and its result can then be a constant operand.
        is_folded = not (taint or is_bounded) and bool(node.facts and node.facts.cpu_kernel)
        if entry and (is_needed or (entry.always and not is_folded) or labels & entry.run_time):
            if is_needed and (others := labels - entry.run_time):
                fault = f"its operand '{min(others)}' must be a compile-time constant"
                raise NotConstantError(op.describe(fault), [node.name])
            if (outputs := self._apply(op, entry, fixed)) is not None:
                return outputs, taint | (RUN_TIME if entry.always else frozenset())
        elif is_needed:
            what = "a bounded dimension" if is_bounded else f"a run-time '{min(labels)}'"
            fault = f"there is no padding rule for {node.op}, so it cannot take {what}"
            raise CannotPadError(op.describe(fault), [node.name])
        inputs = [fixed.get(slot) or self.held(ref) for slot, ref in enumerate(node.inputs)]
        return self._copy(node, inputs), taint

    def _apply(
        self, op: PadContext, entry: PaddingRule, fixed: dict[int, TensorRef]
    ) -> tuple[Buffer, ...] | None:
        operands = []
        for slot, ref in enumerate(op.node.inputs):
            raw = self.buffer(ref) if entry.interleaved and slot == 0 else None
            buffer = raw or self.compacted(op, ref)
            if buffer.is_list and not entry.lists:
                raise op.unsupported(f"there is no padding rule for {op.node.op} of a TensorList")
            operands.append(buffer.renamed(fixed[slot]) if slot in fixed else buffer)
        self._operands = dict(zip((x.ref for x in operands), op.node.inputs, strict=True))
        try:
            result = entry.rule(op, *group_inputs(op.node, operands))
        except (ValueError, IndexError) as error:
            shapes = ", ".join(str(x.type) for x in operands)
            raise op.error(f"its inputs {shapes} do not fit") from error
        if result is None:
            return None
        return self._settled(op, result if isinstance(result, list) else [result])

    def _summed_gradient(self, op: PadContext) -> Buffer | None:
        """A sum that undoes a broadcast has axes that follow sizes, so it is taken as a whole."""
        undone = undone_broadcast(self.graph, op.node)
        if undone is None or self.values.of(op.node.inputs[1]).constant is not None:
            return None
        own, other = (self.values.of(ref).terms for ref in undone.shapes)
        if own is None or other is None:
            return None
        sizes = [*[1] * (other.size - own.size), *own.flat]
        return summed_to(op, self.compacted(op, op.node.inputs[0]), sizes, undone.first_axis)

    def _settled(self, op: PadContext, results: Sequence[Buffer]) -> tuple[Buffer, ...]:
        """Records a rule's results as the node's outputs."""
        has_lists = any(x.dtype is DType.VARIANT for x in results)
        inferred = self.inferred(op.node) if has_lists else ()
        read = (size for x in results for size in (*x.sizes, *op.declared.get(x.ref, ())))
        if op.applied and any(ref.node == op.applied.name for ref in tensors_behind(read)):
            op.applied = None  # A size is read from it, so it must keep its name.
        refs = self.name_results(op, [x.ref for x in results])
        outputs = tuple(x.renamed(ref) for x, ref in zip(results, refs, strict=True))
        for port, (result, x) in enumerate(zip(results, outputs, strict=True)):
            self._hold(op.node.output(port), x)
            if x.dtype is DType.VARIANT:
                self.shapes.assume(x.ref, inferred[port])
            elif (sizes := op.declared.get(result.ref)) is not None:
                terms = as_terms(sizes, static_shape(x.type.shape) or ())
                unknown = ValueRange.unknown(x.dtype, terms.shape)
                self._given[op.node.output(port)] = tightened(unknown, terms)
                self.shapes.assume(x.ref, with_entries(x.type, numbers(tuple(sizes)) or ()))
        return outputs

    def name_results(self, op: PadContext, refs: Sequence[TensorRef]) -> list[TensorRef]:
        """Gives the node's name and control inputs to what stands for it."""
        last = op.applied
        if last is None or refs != [last.output(port) for port in range(len(refs))]:
            many = len(refs) > 1
            last = self.emit.node(
                "IdentityN" if many else "Identity", list(refs) if many else refs[0]
            )
        del self.build.nodes[last.name]
        named = self._place(op.node, last.replace(device=op.node.device))
        return [named.output(port) for port in range(len(refs))]

    def _place(self, node: Node, stand_in: Node) -> Node:
        name = node.name
        if name in self.reserved and self.taint(*node.inputs) - RUN_TIME:
            name = self.renamed[node.name] = self.emit.build.fresh_name("padded")
        placed = stand_in.replace(name=name, controls=self.controls(node))
        return placed if placed == node else self.build.add(placed)

    def _copy(self, node: Node, inputs: Sequence[TensorRef]) -> tuple[Buffer | None, ...]:
        """Keeps a node that meets nothing bounded, on the tensors that stand for its inputs."""
        placed = self._place(node, node.replace(inputs=tuple(inputs)))
        ports = range(len(self.shapes.add(placed)))
        if placed.name != node.name:
            self._held |= {node.output(port): placed.output(port) for port in ports}
        return ()

    def keep(self, op: PadContext) -> tuple[Buffer | None, ...]:
        return self._copy(op.node, list(map(self.held, op.node.inputs)))

    def _hold(self, ref: TensorRef, buffer: Buffer) -> None:
        self._buffers[ref], self._held[ref] = buffer, buffer.ref
        self.shapes.assume(buffer.ref, AbstractValue(buffer.static_type))

    def settle(self, ref: TensorRef, held: TensorRef, what: Buffer | AbstractValue) -> None:
        """Records an output of a node that `control_flow` has rewritten."""
        if isinstance(what, Buffer):
            self._hold(ref, what.renamed(held))
        else:
            self._held[ref] = held
            self.shapes.assume(held, what)

    def elements(self, operand: Buffer) -> Sequence[Size] | None:
        terms = self.values.of(self._operands[operand.ref]).terms
        return None if terms is None else list(terms.flat)

    def is_constant(self, operand: Buffer) -> bool:
        ref = self._operands[operand.ref]
        return self.is_known(ref) or self._as_fixed(ref) is not None

    def contents(self, handle: Buffer) -> Shape:
        known = self.known(self._operands[handle.ref])
        return known.element if isinstance(known, Container) else None

    def inferred(self, node: Node) -> Sequence[AbstractValue]:
        return infer_node(self.graph, node, list(map(self.known, node.inputs)))

    def controls(self, node: Node) -> tuple[str, ...]:
        return tuple(self.renamed.get(source, source) for source in node.controls)

    def _as_fixed(self, ref: TensorRef) -> TensorRef | None:
        """A compile-time copy of a tensor that only seems to need run-time values."""
        value, emit = self.values.of(ref), self.emit
        if value.constant is not None:
            constant = Constant.of(value.constant, value.dtype)
            copy = emit.once(("fixed", ref), lambda: emit.build.const(constant))
            self.shapes.assume(copy, AbstractValue(constant.type, constant.array))
        elif value.terms is not None and all(map(is_fixed, value.terms.flat)):
            terms = list(value.terms.flat)
            copy = emit.cast(emit.array(terms, value.terms.shape), value.dtype)
            entries = tuple(term if isinstance(term, int) else None for term in terms)
            type_ = TensorType(value.dtype, value.terms.shape)
            self.shapes.assume(copy, AbstractValue(type_, entries=entries))
        else:
            return None
        return copy

    def _fail(self, node: Node, error: JitscopeError) -> None:
        """The walk goes on, since value inference still has answers for other tensors."""
        operands = [node.inputs[slot] for slot in constant_inputs(self.graph, node)]
        if isinstance(error, NotConstantError):
            blamed: Sequence[Size] = ()
            taint = self.taint(*operands)
            error = error if self.bucketed else self._traced(node, operands, error)
        else:
            buffers = filter(None, map(self.buffer, node.inputs))
            every = [size for buffer in buffers for size in buffer.sizes]
            blamed = (error.sizes if isinstance(error, CannotPadError) else ()) or every
            taint = self.taint(*node.inputs)
        self.failures.append(Failure(error, tuple(blamed), taint))
        for port, output in enumerate(output_ports(node, self.graph.functions)):
            self.enter(node.output(port), AbstractValue(TensorType(output.dtype)), RUN_TIME)

    def _traced(
        self, node: Node, operands: Sequence[TensorRef], error: JitscopeError
    ) -> JitscopeError:
        """The same error, saying where the value comes from."""
        ref = next((ref for ref in operands if self.values.of(ref).constant is None), None)
        if ref is None or isinstance(error, ValueOriginError) or node.op in FUNCTIONAL_OPS:
            return error
        label = input_ports(node)[node.inputs.index(ref)].label
        traced = not_constant_error(self.sites, node, label, ref)
        tail = " As it is, the size is unbounded." if isinstance(error, UnboundedError) else ""
        return ValueOriginError(traced.fault, traced.cure + tail, traced.path)


_UNKNOWABLE_OPS = frozenset(
    {"_Arg", "Placeholder", "PlaceholderV2", "PlaceholderWithDefault", "Merge"}
)


def static_buffer(ref: TensorRef, type_: TensorType) -> Buffer | None:
    """A tensor without padding. A size that is unknown now is read from it while compiling."""
    if type_.shape is None:
        return None
    rank = (len(type_.shape),)
    lengths = (
        symbolic.fixed(SizeSource("dimension", ref, axis, rank)) if size is None else size
        for axis, size in enumerate(type_.shape)
    )
    return Buffer(ref, type_.dtype or DType.INVALID, tuple(map(Dimension.static, lengths)))
