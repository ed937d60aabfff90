"""An If or a Case as Switch and Merge nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ....graph import AttrValue, DType, Node, TensorRef
from ....graph.functions import callees
from .workspace import Workspace


@dataclass(frozen=True)
class _Form:
    """How an If and a Case differ, which is mostly in the names of their parts."""

    switch_op: str
    switch_attrs: Mapping[str, AttrValue]
    selector: str
    selector_dtype: DType
    branches: Sequence[tuple[str, int]]
    """Each function's name in the graph, and the Switch output that leads to it."""
    pivots: Sequence[str]
    """By Switch output."""
    merge: str


def lower_if(space: Workspace, node: Node) -> None:
    branches = ("then", 1), ("else", 0)
    form = _Form(
        "Switch", {}, "switch_pred", DType.BOOL, branches, ("pivot_f", "pivot_t"), "output"
    )
    _lower(space, node, form)


def lower_case(space: Workspace, node: Node) -> None:
    ports = range(len(callees(node)))
    branches = [(f"branch{port}", port) for port in ports]
    pivots = [f"pivot_{port}" for port in ports]
    attrs = {"num_outs": len(ports)}
    form = _Form("_SwitchN", attrs, "branch_index", DType.INT32, branches, pivots, "merge")
    _lower(space, node, form)


def _lower(space: Workspace, node: Node, form: _Form) -> None:
    selector, *operands = node.inputs

    def named(role: str) -> str:
        return space.new_name(f"{node.name}/{role}")

    def switch(role: str, value: TensorRef, dtype: DType, controls: Sequence[str] = ()) -> Node:
        inputs = [value, selector]
        return space.add(
            named(role), form.switch_op, inputs, controls, T=dtype, **form.switch_attrs
        )

    def merge(role: str, refs: list[TensorRef], dtype: DType, controls: Sequence[str] = ()) -> Node:
        return space.add(named(role), "Merge", refs, controls, T=dtype, N=len(refs))

    call_names = [named(role) for role, _ in form.branches]
    chooser = switch(form.selector, selector, form.selector_dtype, node.controls)
    pivots = [
        space.add(named(role), "Identity", [chooser.output(port)], T=form.selector_dtype)
        for port, role in enumerate(form.pivots)
    ]
    switches = [
        switch(ref.node, ref, dtype) for ref, dtype in zip(operands, node.attr("Tin"), strict=True)
    ]
    calls = [
        space.call(name, callee.function, (s.output(port) for s in switches), pivots[port].name)
        for name, callee, (_, port) in zip(call_names, callees(node), form.branches, strict=True)
    ]
    results = [
        merge(form.merge, [call.output(port) for call in calls], dtype).output()
        for port, dtype in enumerate(node.attr("Tout"))
    ]
    taken = [pivots[port].output() for _, port in form.branches]
    done = merge("branch_executed", taken, form.selector_dtype, call_names)
    space.replace(node, results, node.attr("Tout"), done.name)
