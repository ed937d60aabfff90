"""Rewrites a cluster so that variables go in as their values, and new values come out.

XLA does the same. The compile-time passes and the compiler thus never meet a resource.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..graph import Builder, DType, FunctionRef, Graph, Node, TensorRef, facts
from ..graph.graph import Function
from ..graph.ports import dtype_of
from ..ops import NodeContext


@dataclass(frozen=True, slots=True)
class Handle:
    """A variable, as a cluster's caller knows it."""

    key: int
    """Tells variables apart: the first of the cluster's arguments that carries this one."""
    dtype: DType
    initialized: bool


@dataclass(frozen=True, eq=False)
class Rewritten:
    graph: Graph
    """Its last outputs are the new values of `written`."""
    written: tuple[Handle, ...]
    passed_on: Mapping[int, Handle]
    """The outputs that were handles."""


def pass_by_value(body: Graph, handles: Mapping[int, Handle]) -> Rewritten:
    """`handles` are by argument index."""
    library: dict[str, Function] = dict(body.functions)
    rewrite = _Rewrite(body, handles, library, ())
    written = tuple(rewrite.written)
    graph = rewrite.result(written).replace(functions=library)
    return Rewritten(graph, written, rewrite.passed_on)


class _Rewrite:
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
        elif node.op in _READS or node.op in _WRITES:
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
        handle, build = self._handles[node.inputs[0]], self._build.within(node.name)
        if node.op == "VarIsInitializedOp":
            result = build.const(handle.initialized or handle in self.written)
        else:
            result = (_READS | _WRITES)[node.op](build, node, *self._plain(node.inputs))
        attrs = {"T": build.dtype(result) or handle.dtype}
        build.add(Node(node.name, "Identity", (result,), node.controls, attrs))
        if node.op in _WRITES:
            self._assign(handle, node.output())

    def _assign(self, handle: Handle, value: TensorRef) -> None:
        self._values[handle] = value
        self.written[handle] = None

    def _inner(self, node: Node, function: str, handles: Mapping[int, Handle]) -> _Rewrite:
        if function in self._callers:
            raise NodeContext(node).unsupported("XLA cannot compile recursion. Write it as a loop")
        return _Rewrite(
            self._body.body(function), handles, self._library, (*self._callers, function)
        )

    def _copy(self, function: str, body: Graph) -> FunctionRef:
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
        return FunctionRef(name)

    def _loop(self, node: Node) -> None:
        """A variable becomes a loop variable in the place of its handle."""
        handles = self._among(node.inputs)
        names = {key: node.attr(key).name for key in ("cond", "body")}
        inner = {key: self._inner(node, name, handles) for key, name in names.items()}
        if inner["cond"].written or inner["body"].passed_on != handles:
            fault = "a loop that assigns in its condition, or swaps variables, cannot be compiled"
            raise NodeContext(node).unsupported(fault)
        attrs: dict[str, Any] = {
            key: self._copy(names[key], inner[key].result(())) for key in names
        }
        attrs["T"] = tuple(self._types(node, "T", handles))
        self._put(node, attrs, handles)
        for port, handle in handles.items():
            if handle in inner["body"].written:
                self._assign(handle, node.output(port))

    def _call(self, node: Node) -> None:
        """A call or a conditional returns, after its results, each variable that it may write."""
        if node.facts is None:
            node = self._as_partitioned_call(node)
        keys = _FUNCTION_ATTRS[node.op]
        names = node.attr("branches") if node.op in facts.CASE_OPS else list(map(node.attr, keys))
        handles = self._among(node.inputs[0 if node.op in facts.CALL_OPS else 1 :])
        inner = [(ref.name, self._inner(node, ref.name, handles)) for ref in names]
        passed_on = inner[0][1].passed_on
        if any(rewrite.passed_on != passed_on for _, rewrite in inner):
            raise NodeContext(node).unsupported("its branches return different variables")
        written = tuple(dict.fromkeys(h for _, rewrite in inner for h in rewrite.written))
        copies = tuple(self._copy(name, rewrite.result(written)) for name, rewrite in inner)
        results = self._types(node, "Tout", passed_on)
        attrs: dict[str, Any] = {
            **dict(zip(keys, [copies] if node.op in facts.CASE_OPS else copies, strict=True)),
            "Tin": tuple(self._types(node, "Tin", handles)),
            "Tout": (*results, *(handle.dtype for handle in written)),
        }
        self._put(node, attrs, passed_on)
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


_FUNCTION_ATTRS = {
    **dict.fromkeys(facts.CALL_OPS, ("f",)),
    **dict.fromkeys(facts.IF_OPS, ("then_branch", "else_branch")),
    **dict.fromkeys(facts.CASE_OPS, ("branches",)),
}

Access = Callable[..., TensorRef]
"""Takes a builder, the node, the variable's value and the node's other inputs."""


def _value(build: Builder, node: Node, *operands: TensorRef) -> TensorRef:
    return operands[-1]


def _as_op(op: str, *kept: str) -> Access:
    def access(build: Builder, node: Node, *operands: TensorRef) -> TensorRef:
        return build.op(op, *operands, **{name: node.attr(name) for name in kept})

    return access


def _gather(build: Builder, node: Node, value: TensorRef, indices: TensorRef) -> TensorRef:
    batch_dims = node.get("batch_dims", 0)
    if batch_dims < 0:
        raise NodeContext(node).unsupported("a negative batch_dims cannot be compiled")
    return build.op("GatherV2", value, indices, batch_dims, batch_dims=batch_dims)


def _scatter(
    build: Builder, node: Node, value: TensorRef, indices: TensorRef, updates: TensorRef
) -> TensorRef:
    how = node.op.removeprefix("ResourceScatter")
    rows = build.op("Shape", _gather(build, node, value, indices))
    updates = build.op("BroadcastTo", updates, rows)
    if how not in ("Mul", "Div"):
        return build.op(f"TensorScatter{how}", value, build.op("ExpandDims", indices, -1), updates)
    length = build.op("GatherV2", build.op("Shape", value), 0, 0)
    return build.op(how, value, build.op("UnsortedSegmentProd", updates, indices, length))


_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
_READS: dict[str, Access] = {
    "ReadVariableOp": _value,
    "VarIsInitializedOp": _value,
    "VariableShape": _as_op("Shape", "out_type"),
    "ResourceGather": _gather,
    "ResourceGatherNd": _as_op("GatherNd"),
}
_WRITES: dict[str, Access] = {
    "AssignVariableOp": _value,
    "AssignAddVariableOp": _as_op("AddV2"),
    "AssignSubVariableOp": _as_op("Sub"),
    "ResourceStridedSliceAssign": _as_op("TensorStridedSliceUpdate", *_MASKS),
    **{
        f"ResourceScatter{how}": _scatter
        for how in ("Update", "Add", "Sub", "Mul", "Div", "Min", "Max")
    },
    **{
        f"ResourceScatterNd{how}": _as_op(f"TensorScatter{how}")
        for how in ("Update", "Add", "Sub", "Min", "Max")
    },
}
