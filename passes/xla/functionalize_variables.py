"""Rewrites a cluster so that variables go in as their values, and new values come out.

XLA does the same. The compile-time passes and the compiler thus never meet a resource.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ...graph import Builder, DType, FunctionRef, Graph, Node, TensorRef, facts
from ...graph.functions import callees, calling
from ...graph.graph import Function
from ...graph.ports import dtype_of
from ...ops import NodeContext
from ...ops.core.decompositions import ACCESSES, results_of


@dataclass(frozen=True, slots=True)
class Handle:
    """A variable, as a cluster's caller knows it."""

    key: int
    """Tells variables apart: the first of the cluster's arguments that carries this one."""
    dtype: DType
    initialized: bool


@dataclass(frozen=True, eq=False)
class Functionalized:
    graph: Graph
    """The new body, whose last outputs are the new values of `written`."""
    written: tuple[Handle, ...]
    passed_on: Mapping[int, Handle]
    """The outputs that were handles."""


def functionalize_variables(body: Graph, handles: Mapping[int, Handle]) -> Functionalized:
    """The body with values in the place of its `handles`, which are by argument index."""
    library: dict[str, Function] = dict(body.functions)
    rewrite = _Functionalizer(body, handles, library, ())
    written = tuple(rewrite.written)
    graph = rewrite.result(written).replace(functions=library)
    return Functionalized(graph, written, rewrite.passed_on)


class _Functionalizer:
    """Goes through one body in order, knowing which tensor holds each variable's value."""

    def __init__(
        self,
        body: Graph,
        handles: Mapping[int, Handle],
        library: dict[str, Function],
        callers: tuple[str, ...],
    ) -> None:
        self._body, self._library, self._callers = body, library, callers
        self._build = Builder(body)
        self._handles: dict[TensorRef, Handle] = {}
        self._values: dict[Handle, TensorRef] = {}
        self.written: dict[Handle, None] = {}
        for index, handle in handles.items():
            argument = self._build.add(body.arguments[index].with_attrs({"T": handle.dtype}))
            self._handles[argument.output()] = handle
            self._values.setdefault(handle, argument.output())
        for node in body.order:
            if any(ref in self._handles for ref in node.inputs):
                self._visit(node)

    @property
    def passed_on(self) -> dict[int, Handle]:
        return self._among(self._body.outputs)

    def result(self, returned: Iterable[Handle]) -> Graph:
        outputs = (*self._plain(self._body.outputs), *(self._values[h] for h in returned))
        return self._body.edited(self._build.nodes.values()).replace(outputs=outputs)

    def _among(self, refs: Iterable[TensorRef]) -> dict[int, Handle]:
        return {index: self._handles[ref] for index, ref in enumerate(refs) if ref in self._handles}

    def _plain(self, refs: Iterable[TensorRef]) -> tuple[TensorRef, ...]:
        return tuple(self._values[self._handles[r]] if r in self._handles else r for r in refs)

    def _types(self, node: Node, attribute: str, handles: Mapping[int, Handle]) -> list[DType]:
        declared = enumerate(node.attr(attribute))
        return [handles[index].dtype if index in handles else dtype for index, dtype in declared]

    def _visit(self, node: Node) -> None:
        if node.op in facts.WHILE_OPS:
            self._loop(node)
        elif node.function_names or node.op in self._body.functions:
            self._call(node)
        elif node.op in ("Identity", "IdentityN"):
            self._forward(node)
        elif node.op in ACCESSES or node.op == "VarIsInitializedOp":
            self._access(node)
        else:
            raise NodeContext(node).unsupported("this use of a variable cannot be compiled")

    def _forward(self, node: Node) -> None:
        handles = self._among(node.inputs)
        dtypes = tuple(self._types(node, "T", handles)) if node.op == "IdentityN" else None
        retyped = node.with_attrs({"T": dtypes or handles[0].dtype}, without=["_output_shapes"])
        self._build.add(retyped.replace(inputs=self._plain(node.inputs)))
        self._handles.update((node.output(port), handle) for port, handle in handles.items())

    def _access(self, node: Node) -> None:
        """The node keeps its name, and with it its readers and its control edges."""
        build, handles = self._build.within(node.name), list(self._among(node.inputs).values())
        if access := ACCESSES.get(node.op):
            results = results_of(access.rule, build, NodeContext(node), *self._plain(node.inputs))
        else:
            results = [build.const(handles[0].initialized or handles[0] in self.written)]
        written = handles if access and access.writes else []
        # The op's own outputs keep their ports, so the new values follow them.
        results = [*results[len(written) :], *results[: len(written)]]
        dtypes = tuple(build.dtype(ref) or handles[0].dtype for ref in results)
        op, attr = ("IdentityN", dtypes) if results[1:] else ("Identity", dtypes[0])
        build.add(Node(node.name, op, tuple(results), node.controls, {"T": attr}))
        for port, handle in enumerate(written, len(results) - len(written)):
            self._assign(handle, node.output(port))

    def _assign(self, handle: Handle, value: TensorRef) -> None:
        self._values[handle] = value
        self.written[handle] = None

    def _inner(self, node: Node, function: str, handles: Mapping[int, Handle]) -> _Functionalizer:
        if function in self._callers:
            raise NodeContext(node).unsupported("XLA cannot compile recursion. Write it as a loop")
        return _Functionalizer(
            self._body.body(function), handles, self._library, (*self._callers, function)
        )

    def _copy(self, function: str, body: Graph) -> str:
        original = self._library[function]
        name = f"{function}/by_value_{len(self._library)}"
        extra = range(len(body.outputs) - len(original.output_names))
        typed = body.replace(functions=self._library)
        self._library[name] = original.replace(
            name=name,
            body=body.replace(functions={}),
            output_names=(*original.output_names, *(f"new_value_{index}" for index in extra)),
            output_dtypes=tuple(dtype_of(typed, ref) for ref in body.outputs),
        )
        return name

    def _loop(self, node: Node) -> None:
        """A variable becomes a loop variable in the place of its handle."""
        handles = self._among(node.inputs)
        names = {key: node.attr(key).name for key in ("cond", "body")}
        inner = {key: self._inner(node, name, handles) for key, name in names.items()}
        if inner["cond"].written or inner["body"].passed_on != handles:
            fault = "a loop that assigns in its condition, or swaps variables, cannot be compiled"
            raise NodeContext(node).unsupported(fault)
        copies = {name: self._copy(name, inner[key].result(())) for key, name in names.items()}
        self._put(calling(node, copies), {"T": tuple(self._types(node, "T", handles))}, handles)
        for port, handle in handles.items():
            if handle in inner["body"].written:
                self._assign(handle, node.output(port))

    def _call(self, node: Node) -> None:
        """A call or a conditional returns, after its results, each variable that it may write."""
        if node.facts is None:
            node = self._as_partitioned_call(node)
        called = callees(node)
        handles = self._among(node.inputs[called[0].offset :])
        inner = [(name, self._inner(node, name, handles)) for name, _ in called]
        passed_on = inner[0][1].passed_on
        if any(rewrite.passed_on != passed_on for _, rewrite in inner):
            raise NodeContext(node).unsupported("its branches return different variables")
        written = tuple(dict.fromkeys(h for _, rewrite in inner for h in rewrite.written))
        copies = {name: self._copy(name, rewrite.result(written)) for name, rewrite in inner}
        results = self._types(node, "Tout", passed_on)
        attrs: dict[str, Any] = {
            "Tin": tuple(self._types(node, "Tin", handles)),
            "Tout": (*results, *(handle.dtype for handle in written)),
        }
        self._put(calling(node, copies), attrs, passed_on)
        for port, handle in enumerate(written, start=len(results)):
            self._assign(handle, node.output(port))

    def _as_partitioned_call(self, node: Node) -> Node:
        function = self._library[node.op]
        attrs = {"f": FunctionRef(node.op), "Tin": function.input_dtypes}
        attrs["Tout"] = function.output_dtypes
        return node.replace(op="StatefulPartitionedCall", attrs=attrs)

    def _put(self, node: Node, attrs: Mapping[str, Any], outputs: Mapping[int, Handle]) -> None:
        node = node.with_attrs(attrs, without=["output_shapes", "_output_shapes"])
        self._build.add(node.replace(inputs=self._plain(node.inputs)))
        self._handles.update((node.output(port), handle) for port, handle in outputs.items())
