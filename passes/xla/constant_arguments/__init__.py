"""Constants and bounds enter the bodies of If, Case and While, to any depth."""

import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....graph import Function, Graph, Node, TensorRef
from ....graph.facts import V2_CONTROL_FLOW_OPS, WHILE_OPS
from ....graph.functions import callees, reachable_functions
from ...base import Decision, Kind, Pass, PassResult
from ...options import option
from ...rewriting.inlining import refuse_recursion, without_unused_functions
from .branches import chosen_branch, keep_chosen_branches
from .conversion import Conversion, convert_arguments, plan_conversion
from .queries import Queries
from .rewrite import RUN_TIME_INPUTS, converted_function, converted_node, moved_outputs

__all__ = [
    "COPY_OF",
    "PASS",
    "RUN_TIME_INPUTS",
    "ConstantArgumentsOptions",
    "Queries",
    "chosen_branch",
    "constant_arguments",
    "convert_arguments",
]

COPY_OF = "_jitscope_copy_of"
"""On a function that needed a new name: the function that it specialises."""


@dataclass(frozen=True)
class ConstantArgumentsOptions:
    assume_attribute: bool = option(
        True,
        "Take a missing _xla_propagate_compile_time_consts as true. Without it TensorFlow lets "
        "no constant into a Case or a While.",
    )


def constant_arguments(graph: Graph, options: ConstantArgumentsOptions) -> PassResult:
    """Every If, Case and While ends up with functions of its own, which know their shapes."""
    if not graph.functions or not graph.nodes_with_op(*V2_CONTROL_FLOW_OPS):
        return PassResult(graph)
    return _Specialization(graph, options).run()


class _Specialization:
    """Works from the outside in, since a body's constants may reach the loops inside it."""

    def __init__(self, graph: Graph, options: ConstantArgumentsOptions) -> None:
        self.graph = graph
        self.options = options
        self.decisions: list[Decision] = []
        self.warnings: list[str] = []
        self.pending: deque[Function] = deque()
        bodies = graph.all_bodies()
        others = [node for body in bodies for node in body if node.op not in V2_CONTROL_FLOW_OPS]
        self.taken = set(reachable_functions(graph, others))
        """Names that are spoken for, at first by the functions that plain calls lead to."""

    def run(self) -> PassResult:
        top = self._convert(self.graph, None)
        functions = []
        while self.pending:
            function = self.pending.popleft()
            body = self._convert(function.body.replace(functions=top.functions), function.name)
            functions.append(function.replace(body=body.replace(functions={})))
        converted = without_unused_functions(top.with_functions(functions))
        return PassResult(converted, tuple(self.decisions), tuple(dict.fromkeys(self.warnings)))

    def _convert(self, graph: Graph, function: str | None) -> Graph:
        """Rewrites one body, and queues the functions of its nodes."""
        queries, decisions = keep_chosen_branches(graph, function)
        graph = queries.graph
        self.decisions += decisions
        nodes = [node for node in graph.order if node.op in V2_CONTROL_FLOW_OPS]
        if not nodes:
            return graph
        converted: list[Node] = []
        moved: dict[TensorRef, TensorRef] = {}
        for node in nodes:
            for callee in callees(node):
                refuse_recursion(graph, node, callee.function)
            conversion = plan_conversion(queries, node, self.options.assume_attribute)
            copies = [
                self._named(converted_function(queries, node, position, conversion))
                for position in range(len(callees(node)))
            ]
            self.pending += copies
            self.warnings += conversion.warnings
            self.decisions += _decisions(graph, node, function, conversion, copies)
            converted.append(converted_node(node, conversion, [copy.name for copy in copies]))
            if node.op in WHILE_OPS:
                outputs = moved_outputs(node, conversion)
                # A converted variable may have come out of an earlier loop.
                moved |= {old: moved.get(new, new) for old, new in outputs.items()}
        return graph.edited(converted).edited(reroute=moved)

    def _named(self, function: Function) -> Function:
        """The first copy keeps the name, so that its body can be compared with the original."""
        name = function.name
        if name in self.taken:
            numbered = (f"{name}_{number}" for number in itertools.count(1))
            name = next(
                n for n in numbered if n not in self.taken and n not in self.graph.functions
            )
            function = function.replace(name=name, attrs={**function.attrs, COPY_OF: function.name})
        self.taken.add(name)
        return function


def _decisions(
    graph: Graph,
    node: Node,
    function: str | None,
    conversion: Conversion,
    copies: Sequence[Function],
) -> Iterator[Decision]:
    """One for each argument, then one in each body that the argument changed."""
    called = callees(node)
    for index, outcome in conversion.outcomes.items():
        ref = node.inputs[index + called[0].offset]
        applied = outcome.value is not None or outcome.bound is not None
        reason = f"argument {index} ('{ref.short}') {outcome.reason}"
        yield Decision(node.name, reason, applied, (node.name, ref.node), function=function)
        for callee, copy in zip(called, copies, strict=True) if applied else ():
            name = graph.function(callee.function).body.arguments[index].name
            reason = f"in '{copy.name}' {outcome.reason}"
            yield Decision(name, reason, True, (name,), function=copy.name)


PASS = Pass(
    "constant-arguments",
    Kind.COMPILE_TIME,
    "Constants and bounds enter the bodies of If, Case and While.",
    constant_arguments,
    ConstantArgumentsOptions,
)
