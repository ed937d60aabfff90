"""Goes through a cluster as TensorFlow does when it compiles one: each branch, each loop's body."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...graph import Graph, JitscopeError, Node, TensorRef, TensorType
from ...graph.attributes import FROM_SIGNATURE, KEPT_CHECK, PROPAGATE_CONSTANTS
from ...graph.cancelling import stop_if_cancelled
from ...graph.facts import CASE_OPS, IF_OPS, WHILE_OPS
from ...graph.functions import callees, taken_branch
from ...graph.ports import group_inputs, input_ports, output_ports
from ...graph.tensors import static_shape
from ...ops import NodeContext, Trait, has_trait
from ...ops.core.registry import OPERAND_ERRORS
from ...ops.nn.convolution import FORWARD_OPS
from ..compilability import kernel_fault
from ..dependence.constant_operands import KnownBody, not_constant_error
from ..invariance import is_loop_invariant
from . import lists, sizes  # noqa: F401  They register their models.
from .border import running_nodes
from .joining import after_branches, after_iteration
from .kernels import MODELS, TAKES_ANY, TAKES_BOUNDS, by_shape_rule, misfit, unimplemented
from .records import Judgement, Obstacle, Refused
from .tensors import Elements, XlaList, XlaTensor, XlaValue, is_followed

_LOST = XlaTensor(None)


def judge(graph: Graph, assume_attribute: bool = True) -> Judgement:
    """On a cluster that `specialize` has bound to a signature.

    `assume_attribute` takes a missing `_xla_propagate_compile_time_consts` as true.
    """
    arguments = {
        node.attr("index"): XlaTensor(
            node.attr("T"), static_shape(node.attr("_output_shapes")[0].shape)
        )
        for node in graph.arguments
    }
    body = _Body(graph, Judgement(), assume_attribute)
    body.sites = (KnownBody(graph, body.is_known),)
    results = (x if isinstance(x, XlaTensor) else _LOST for x in body.run(arguments))
    body.judgement.results = [TensorType(x.dtype, x.extents) for x in results]
    return body.judgement


def depends_on_sizes(body: Graph) -> bool:
    """Whether a cluster that compiles for one signature may be refused for another."""
    return any(
        node.function_names
        or has_trait(node.op, Trait.LIST | Trait.SIZED_BY_DATA | Trait.XLA_ONLY | Trait.RANDOM)
        for node in body
    )


@dataclass(eq=False)
class _Body:
    graph: Graph
    judgement: Judgement
    assume_attribute: bool
    sites: tuple[KnownBody, ...] = ()
    values: dict[str, Sequence[XlaValue]] = field(default_factory=dict)

    def __getitem__(self, ref: TensorRef) -> XlaValue:
        outputs = self.values.get(ref.node, ())
        return outputs[ref.port] if ref.port < len(outputs) else _LOST

    def is_known(self, ref: TensorRef) -> bool:
        value = self[ref]
        return isinstance(value, XlaTensor) and not value.varies

    def run(self, arguments: dict[int, XlaValue] | dict[int, XlaTensor]) -> list[XlaValue]:
        stop_if_cancelled()
        for node in running_nodes(self.graph):
            if node.op == "_Arg":
                self.values[node.name] = [arguments.get(node.attr("index"), _LOST)]
                continue
            try:
                self.values[node.name] = self._outputs(node, [self[ref] for ref in node.inputs])
            except Refused as refusal:
                self.judgement.obstacles.append(Obstacle.at(node, *refusal.details))
            self._warn(node)
        return [self[ref] for ref in self.graph.outputs]

    def _outputs(self, node: Node, inputs: list[XlaValue]) -> Sequence[XlaValue]:
        if node.op == "Const":
            constant = XlaTensor.of(node.attr("dtype"), Elements.constant(node.attr("value").array))
            return [constant.replace(from_signature=bool(node.get(FROM_SIGNATURE)))]
        if callees(node):
            return (self._loop if node.op in WHILE_OPS else self._branches)(node, inputs)
        if not all(map(is_followed, inputs)) or kernel_fault(self.graph, node):
            return ()
        tensors = [x for x in inputs if isinstance(x, XlaTensor)]
        if node.op in FORWARD_OPS and len(self.sites) > 1:
            sizes.require_static_window(node, tensors[0])
        if not self._has_its_constants(node, inputs):
            return ()
        try:
            if model := MODELS.get(node.op):
                result = model(NodeContext(node), *group_inputs(node, inputs))
                outputs = result if isinstance(result, list) else [result]
            else:
                outputs = by_shape_rule(node, tensors) if tensors == inputs else [_LOST]
        except (JitscopeError, AttributeError, *OPERAND_ERRORS) as error:
            fault = str(error).partition("): ")[2].removesuffix(".") or "its operands do not fit"
            raise misfit(fault, tensors) from None
        if output_ports(node) and not all(map(is_followed, outputs)):
            self._doubt(f"what XLA makes of {node.op} '{node.name}'")
        return outputs

    def _doubt(self, what: str) -> None:
        self.judgement.doubts.append(f"jitscope cannot tell {what}, nor of the ops after it.")

    def _has_its_constants(self, node: Node, inputs: Sequence[XlaValue]) -> bool:
        assert node.facts
        needed = node.facts.const_inputs.difference(TAKES_ANY.get(node.op, ()))
        for ref, port, x in (
            zip(node.inputs, input_ports(node), inputs, strict=True) if needed else ()
        ):
            if port.arg not in needed or port.arg == "element_shape" or isinstance(x, XlaList):
                continue
            if x.bounded:
                raise unimplemented(x, f"read its '{port.label}' while compiling")
            if x.varies and (x.upper is None or port.arg not in TAKES_BOUNDS.get(node.op, ())):
                error = not_constant_error(self.sites, node, port.label, ref)
                path = tuple(step.node for step in error.path)
                found = Obstacle("not-constant", node, error.fault, error.cure, path)
                self.judgement.obstacles.append(found)
                return False
            if x.upper is None:
                self._doubt(f"the '{port.label}' of {node.op} '{node.name}'")
                return False
        return True

    def _warn(self, node: Node) -> None:
        if node.op == "Assert" and not node.get(KEPT_CHECK):
            warning = f"XLA drops the Assert '{node.name}', so it never fails."
        elif node.op == "TensorListSetItem" and node.get("resize_if_index_out_of_bounds"):
            warning = (
                f"XLA cannot grow a list, so TensorListSetItem '{node.name}' silently loses "
                "anything that it writes past the list's first size. Check that the TensorArray "
                "starts with its full size."
            )
        else:
            return
        self.judgement.warnings.append(warning)

    def _call(
        self, node: Node, function: str, arguments: Sequence[XlaValue], judgement: Judgement
    ) -> list[XlaValue]:
        if any(site.function == function for site in self.sites):
            return []
        inner = _Body(self.graph.body(function), judgement, self.assume_attribute)
        inner.sites = (*self.sites, KnownBody(inner.graph, inner.is_known, function, node))
        return inner.run(dict(enumerate(arguments)))

    def _entering(self, node: Node, x: XlaValue) -> XlaValue:
        """Without the attribute no value enters a Case, and into a loop only one that is folded."""
        if node.op not in WHILE_OPS | CASE_OPS or node.get(
            PROPAGATE_CONSTANTS, self.assume_attribute
        ):
            return x
        is_folded = isinstance(x, XlaTensor) and not (x.varies or x.from_signature)
        return x if is_folded and node.op in WHILE_OPS else x.at_run_time()

    def _branches(self, node: Node, inputs: list[XlaValue]) -> list[XlaValue]:
        """A call has one branch. Both of an If's are compiled, whatever its predicate."""
        called = callees(node)
        selector = inputs[0] if node.op in CASE_OPS else None
        if isinstance(selector, XlaTensor) and selector.value is not None:
            called = [called[taken_branch(node, selector.value, len(called))]]
        arguments = [self._entering(node, x) for x in inputs[called[0].offset :]]
        results = [self._call(node, name, arguments, self.judgement) for name, _ in called]
        if (
            node.op in IF_OPS
            and isinstance(test := inputs[0], XlaTensor)
            and test.value is not None
        ):
            return after_branches(node, results, taken_branch(node, test.value, 2))
        return after_branches(node, results)

    def _loop(self, node: Node, inputs: list[XlaValue]) -> list[XlaValue]:
        """A list gets the shape of its elements from a first pass through the body."""
        (cond, _), (body, _) = callees(node)
        kept = [is_loop_invariant(self.graph, body, index) for index in range(len(inputs))]
        state = [
            self._entering(node, x) if is_kept else x.at_run_time()
            for x, is_kept in zip(inputs, kept, strict=True)
        ]
        if any(isinstance(x, XlaList) and x.element is None for x in state):
            first = self._call(node, body, state, Judgement())
            for index, (x, result) in enumerate(zip(state, first, strict=False)):
                if isinstance(x, XlaList) and x.element is None and isinstance(result, XlaList):
                    state[index] = result
        results = self._call(node, body, state, self.judgement)
        self._call(node, cond, state, self.judgement)
        return after_iteration(node, state, results, self.judgement)
