"""Carries checks out of compiled code, where XLA would drop them, as boolean results."""

import functools
from dataclasses import dataclass

from ...graph import Builder, Constant, DType, Function, Graph, Node, TensorRef
from ...graph.attributes import KEPT_CHECK
from ...graph.facts import WHILE_OPS
from ...graph.functions import calling, functions_used, reachable_functions
from ...graph.ports import output_ports
from ...passes.rewriting.padding.finishing import without_leftovers
from .functions import named_by_content

_STALE = ("output_shapes", "_output_shapes", "_num_original_outputs")
_LISTED = 3


@dataclass(frozen=True)
class Flag:
    """A boolean scalar that is false if a check has failed, and the message for that case."""

    holds: TensorRef
    message: tuple[Constant | TensorRef, ...]


class Lifting:
    """Gives each function that holds a check a copy with one more result."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        """The graph, with the functions' copies in its library."""
        self._copies: dict[tuple[str, str], str] = {}
        self._faults: dict[str, list[str]] = {}
        """By function: the messages of the checks in it and in those that it runs."""
        for name in reachable_functions(graph, graph):
            own = (_text(graph.body(name), n) for n in graph.body(name) if KEPT_CHECK in n.attrs)
            inner = (self._faults_of(node) for node in graph.body(name))
            self._faults[name] = [*own, *(fault for faults in inner for fault in faults)]

    def lifted(self, body: Graph) -> tuple[Graph, list[Flag]]:
        """The body without its checks, and what they found."""
        build, flags = Builder(body), []
        checks = {node.name for node in body if KEPT_CHECK in node.attrs}
        for node in body:
            if node.name in checks:
                parts = (_string(body, ref) or ref for ref in node.inputs[1:])
                flags.append(Flag(node.inputs[0], tuple(parts)))
                continue
            if not checks.isdisjoint(node.controls):
                controls = tuple(name for name in node.controls if name not in checks)
                node = build.add(node.replace(controls=controls))
            if faults := list(dict.fromkeys(self._faults_of(node))):
                holds = node.output(len(output_ports(node, self.graph.functions)))
                text = f"A check inside '{node.name}' failed: {'; or '.join(faults[:_LISTED])}"
                flags.append(Flag(holds, (Constant.of(text + " …" * (len(faults) > _LISTED)),)))
                build.add(self._with_flag(build, node))
        if not flags:
            return body, []
        targets = tuple(name for name in body.targets if name not in checks)
        edited = body.edited(build.nodes.values(), remove=checks).replace(targets=targets)
        messages = {ref.node for name in checks for ref in body[name].inputs if _string(body, ref)}
        return without_leftovers(body, edited, messages), flags

    def _faults_of(self, node: Node) -> list[str]:
        is_loop = node.op in WHILE_OPS
        names = [node.attr("body").name] if is_loop else functions_used(self.graph, [node])
        return [fault for name in names for fault in self._faults.get(name, ())]

    def _with_flag(self, build: Builder, node: Node) -> Node:
        """A loop carries the flag as a variable, and ends once it is false."""
        if node.op not in WHILE_OPS:
            names = {name: self._copy(name, "call") for name in functions_used(self.graph, [node])}
            types = {"Tout": (*node.attr("Tout"), DType.BOOL)} if node.facts else {}
            return calling(node, names).with_attrs(types, _STALE)
        names = {
            (name := node.attr(role).name): self._copy(name, role) for role in ("cond", "body")
        }
        start = build.within(node.name).const(True, name="holds")
        looping = calling(node, names).with_attrs({"T": (*node.attr("T"), DType.BOOL)}, _STALE)
        return looping.replace(inputs=(*node.inputs, start))

    def _copy(self, name: str, role: str) -> str:
        if (name, role) not in self._copies:
            function = named_by_content(self.graph, self._flagged(self.graph.function(name), role))
            self.graph = self.graph.with_functions([function])
            self._copies[name, role] = function.name
        return self._copies[name, role]

    def _flagged(self, function: Function, role: str) -> Function:
        body, flags = (function.body, []) if role == "cond" else self.lifted(function.body)
        build, terms = Builder(body), [flag.holds for flag in flags]
        if role != "call":
            terms.append(build.op("_Arg", name="held", T=DType.BOOL, index=len(body.arguments)))
        both = functools.partial(build.op, "LogicalAnd")
        if role == "cond":
            outputs: tuple[TensorRef, ...] = (both(*body.outputs, *terms),)
        else:
            outputs = (*body.outputs, functools.reduce(both, terms or [build.const(True)]))
        count = len(outputs) - len(body.outputs)
        return function.replace(
            body=body.edited(build.nodes.values()).replace(outputs=outputs),
            output_names=function.output_names + (f"holds_{len(outputs)}",) * count,
            output_dtypes=function.output_dtypes + (DType.BOOL,) * count,
            attrs={key: value for key, value in function.attrs.items() if key != "_input_shapes"},
        )


def _string(body: Graph, ref: TensorRef) -> Constant | None:
    constant = body.constant(ref)
    return constant if constant and constant.dtype is DType.STRING else None


def _text(body: Graph, check: Node) -> str:
    """A check's message, without the values that it would show."""
    parts = (_string(body, ref) for ref in check.inputs[1:])
    return " ".join(part.array.item().decode() if part else "?" for part in parts)
