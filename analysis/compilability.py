"""Whether XLA takes a node, under auto-clustering or under `jit_compile=True`."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ..graph import DType, Graph, Node
from ..graph.facts import CALL_OPS, PLACEHOLDER_OPS, V1_CONTROL_FLOW_OPS, Types
from ..graph.functions import as_tuple, callees, is_direct_call, reachable_functions, runs_functions
from ..graph.ports import input_ports, is_reference, output_ports
from .caching import per_graph
from .placement import ON_GPU

_MAX_CALL_DEPTH = 50
_ALLOCATOR_ATTRS = ("_scoped_allocator", "_forward_from")
_LEFT_OUT = (
    ("TensorArray", "auto-clustering leaves TensorArray ops out"),
    ("TensorList", "auto-clustering leaves TensorList ops out"),
    ("Stack", "auto-clustering leaves stack ops out"),
    ("Random", "XLA would draw other random numbers than TensorFlow's kernel"),
    ("TruncatedNormal", "XLA would draw other random numbers than TensorFlow's kernel"),
    ("Assert", "XLA would drop the check"),
    ("CheckNumerics", "XLA would drop the check"),
    ("Unique", "its result's size depends on the data"),
)
"""By the start of an op's name: why auto-clustering skips it although XLA has a kernel."""

_Test: TypeAlias = Callable[[Graph, Node], str | None]


@dataclass(frozen=True, slots=True)
class Refusal:
    """A node that XLA does not take."""

    node: str
    op: str
    why: str
    function: str | None = None
    """The function that holds the node, if it is not the one that was asked about."""

    def __str__(self) -> str:
        if self.function is None:
            return self.why
        return f"it runs {self.op} '{self.node}' of function '{self.function}', and {self.why}"


@dataclass(frozen=True, slots=True)
class _FunctionVerdict:
    """About one function and all that it calls."""

    refusal: Refusal | None
    depth: int


def why_not_compilable(graph: Graph, node: Node, on_gpu: bool = False) -> Refusal | None:
    """Auto-clustering's test. A While, If, Case or call passes only if its functions do."""
    if node.op in ("_Arg", "_Retval"):
        return Refusal(node.name, node.op, "it stands for a feed or a fetch")
    test = functools.partial(_auto_clustering_fault, on_gpu=on_gpu)
    return _refusal(graph, node, test, _gpu_verdicts if on_gpu else _auto_clustering_verdicts)


def xla_refusal(graph: Graph, node: Node) -> Refusal | None:
    """The test under `jit_compile=True`, which asks only for XLA kernels."""
    return _refusal(graph, node, kernel_fault, _kernel_verdicts)


def _refusal(
    graph: Graph,
    node: Node,
    test: _Test,
    verdicts: Callable[[Graph], Mapping[str, _FunctionVerdict]],
) -> Refusal | None:
    if why := test(graph, node):
        return Refusal(node.name, node.op, why)
    if runs_functions(graph, node):
        return _judge_callees(graph, node, None, verdicts(graph)).refusal
    return None


@per_graph
def _auto_clustering_verdicts(graph: Graph) -> Mapping[str, _FunctionVerdict]:
    return _judge_functions(graph, _called_node_fault)


@per_graph
def _gpu_verdicts(graph: Graph) -> Mapping[str, _FunctionVerdict]:
    return _judge_functions(graph, functools.partial(_called_node_fault, on_gpu=True))


@per_graph
def _kernel_verdicts(graph: Graph) -> Mapping[str, _FunctionVerdict]:
    return _judge_functions(graph, kernel_fault)


def _judge_functions(graph: Graph, test: _Test) -> dict[str, _FunctionVerdict]:
    verdicts: dict[str, _FunctionVerdict] = {}
    for name in reachable_functions(graph, graph):
        body = graph.body(name)
        refusal, depth = None, 0
        for node in body:
            called = _judge_callees(graph, node, name, verdicts)
            why = test(body, node)
            refusal = Refusal(node.name, node.op, why, name) if why else called.refusal
            depth = max(depth, called.depth)
            if refusal:
                break
        verdicts[name] = _FunctionVerdict(refusal, depth + 1)
    return verdicts


def _judge_callees(
    graph: Graph, node: Node, function: str | None, verdicts: Mapping[str, _FunctionVerdict]
) -> _FunctionVerdict:
    """Callees are judged first, so one that has no verdict yet leads back to its caller."""
    names = [node.op] if is_direct_call(graph, node) else [c.function for c in callees(node)]
    depth = 0
    for name in names:
        if name not in graph.functions:
            why = f"the function '{name}' is not in the library"
        elif name not in verdicts:
            why = f"the function '{name}' calls itself"
        elif verdicts[name].refusal:
            return verdicts[name]
        elif verdicts[name].depth > _MAX_CALL_DEPTH:
            why = f"its calls nest more than {_MAX_CALL_DEPTH} deep"
        else:
            depth = max(depth, verdicts[name].depth)
            continue
        return _FunctionVerdict(Refusal(node.name, node.op, why, function), depth)
    return _FunctionVerdict(None, depth)


def kernel_fault(graph: Graph, node: Node, on_gpu: bool = False) -> str | None:
    facts = node.facts
    if facts is None:
        return None if node.op in graph.functions else f"TensorFlow has no op {node.op}"
    if node.op in CALL_OPS:
        return None
    if node.op in V1_CONTROL_FLOW_OPS:
        return "XLA cannot compile v1 control flow"
    if not facts.xla_cpu:
        return "it is fed" if node.op in PLACEHOLDER_OPS else f"XLA has no kernel for {node.op}"
    on_gpu = on_gpu or ON_GPU in node.attrs
    return _type_fault(node, facts.xla_gpu_types if on_gpu else facts.xla_cpu_types)


def _type_fault(node: Node, kernels: Sequence[Types]) -> str | None:
    fault = None
    for kernel in kernels:
        misfits = [
            f"{attr}={dtype}"
            for attr, allowed in kernel.items()
            for dtype in as_tuple(node.get(attr))
            if dtype not in allowed
        ]
        if not misfits:
            return None
        fault = f"XLA has no kernel for {node.op} with {misfits[0]}"
    return fault


def _auto_clustering_fault(graph: Graph, node: Node, on_gpu: bool) -> str | None:
    if why := kernel_fault(graph, node, on_gpu):
        return why
    facts = node.facts
    if facts and not facts.auto_cluster_cpu and node.op not in ("_Arg", "_Retval"):
        reasons = (why for start, why in _LEFT_OUT if node.op.startswith(start))
        return next(reasons, f"auto-clustering leaves {node.op} out")
    if node.op == "Const" and node.get("dtype") is DType.STRING:
        return "auto-clustering leaves string constants out"
    if node.op == "Identity" and any(is_reference(graph, ref) for ref in node.inputs):
        return "it forwards a reference, which XLA cannot do"
    for attr in _ALLOCATOR_ATTRS:
        if attr in node.attrs:
            return f"it has the attribute {attr}"
    if _touches_variant(graph, node):
        return "it takes or gives a variant, such as a TensorList"
    return None


def _called_node_fault(body: Graph, node: Node, on_gpu: bool = False) -> str | None:
    if why := _auto_clustering_fault(body, node, on_gpu):
        return why
    if any(port.dtype is DType.RESOURCE for port in input_ports(node, body.functions)):
        return "auto-clustering takes no function that uses a variable"
    is_resource = node.op == "_Arg" and node.get("T") is DType.RESOURCE
    if is_resource and node.output() in body.outputs:
        return "auto-clustering takes no function that returns a variable"
    return None


def _touches_variant(graph: Graph, node: Node) -> bool:
    """An op whose own signature has a variant is already excluded by `auto_cluster_cpu`."""
    if node.facts is None:
        ports = (*input_ports(node, graph.functions), *output_ports(node, graph.functions))
        return any(port.dtype is DType.VARIANT for port in ports)
    return any(
        DType.VARIANT in as_tuple(value)
        for name, value in node.attrs.items()
        if name in node.facts.attrs
    )
