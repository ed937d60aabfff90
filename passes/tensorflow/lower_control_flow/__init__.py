"""TensorFlow's `LowerFunctionalOpsPass`, as a session with Grappler off runs it.

A While, If or Case that carries `_lower_using_switch_merge` becomes v1 control flow, with its
functions inlined. Plain calls stay unless asked for: only Grappler would inline those.
"""

import functools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from ....graph import DType, Graph, Node
from ....graph.facts import CASE_OPS, IF_OPS, WHILE_OPS
from ....graph.functions import FUNCTIONAL_OPS, callees, runs_functions
from ....graph.validation import body_problems, node_faults
from ....graph.wording import counted
from ...base import Decision, Kind, Pass, PassResult
from ...options import option
from ..prune import without_unneeded
from .bodies import inline_call
from .branches import lower_case, lower_if
from .loops import carried_variables, lower_while
from .workspace import INLINE, Ownership, Workspace

_LOWER = "_lower_using_switch_merge"
_COMPILED_ELSEWHERE = ("_tpu_replicate", "_xla_compile_id")
_RULES: dict[str, tuple[Callable[[Workspace, Node], None], str]] = {
    **dict.fromkeys(WHILE_OPS, (lower_while, "a v1 loop, whose body can hold clusters")),
    **dict.fromkeys(IF_OPS, (lower_if, "two branches between Switch and Merge")),
    **dict.fromkeys(CASE_OPS, (lower_case, "branches between _SwitchN and Merge")),
}


@dataclass(frozen=True)
class LowerOptions:
    inline_calls: bool = option(False, "Inline plain calls too, as Grappler would.")
    unmarked: bool = option(False, f"Lower a While, If or Case that lacks {_LOWER} too.")


_AS_TENSORFLOW = LowerOptions()


def lower_control_flow(graph: Graph, options: LowerOptions = _AS_TENSORFLOW) -> PassResult:
    """TensorFlow prunes after it lowers, so what the fetches do not need is left out."""
    if not graph.functions:
        return PassResult(graph, (Decision("the graph", "has no While, If, Case or call"),))
    lowering = _ControlFlowLowering(graph, options)
    for name in lowering.space.queue:
        lowering.visit(lowering.space.nodes[name])
    changed = without_unneeded(lowering.space.finish()) if lowering.lowered else graph
    return PassResult(changed, lowering.decisions(changed))


class _ControlFlowLowering:
    def __init__(self, graph: Graph, options: LowerOptions) -> None:
        self.graph, self.options = graph, options
        self.space = Workspace(graph)
        self.lowered: dict[str, str] = {}
        """What each lowered node became."""
        self.declined: dict[str, str] = {}
        self.is_sound = functools.cache(lambda name: _is_sound(graph, name))

    def visit(self, node: Node) -> None:
        if not runs_functions(self.graph, node):
            return
        space, node = self.space, self.space.rewired(node)
        owner, inside = space.origins.get(node.name, Ownership())
        functions = [callee.function for callee in callees(node)] or [node.op]
        if why := _why_kept(node, self.options) or self._why_impossible(node, functions, inside):
            self.declined[node.name] = why
        elif node.op in _RULES:
            rule, self.lowered[node.name] = _RULES[node.op]
            space.origin = Ownership(node.name, inside)
            rule(space, node)
        else:
            space.origin = Ownership(owner or node.name, (*inside, *functions))
            self.lowered.setdefault(space.origin.owner, "the body of its function")
            inline_call(space, node, functions[0])

    def decisions(self, result: Graph) -> tuple[Decision, ...]:
        parts = defaultdict(list)
        for name, origin in self.space.origins.items():
            if name in result and name not in self.graph:
                parts[origin.owner].append(name)
        applied = [
            Decision(
                name,
                f"becomes {outcome} ({counted(len(parts[name]), 'node')})",
                applied=True,
                read=(name,) if name in self.graph and name in result else (),
                removed=(name,) if name in self.graph and name not in result else (),
                added=tuple(parts[name]),
            )
            for name, outcome in self.lowered.items()
        ]
        kept = [
            Decision(name, f"stays one node: {why}", read=(name,))
            for name, why in self.declined.items()
            if name in result
        ]
        return (*applied, *kept)

    def _why_impossible(
        self, node: Node, functions: list[str], inside: tuple[str, ...]
    ) -> str | None:
        graph = self.graph
        for name in functions:
            if not self.is_sound(name):
                return f"the function '{name}' is missing or broken"
            if not graph.functions[name].may_be_inlined:
                return f"the function '{name}' holds a custom op that the file does not define"
            attrs = graph.functions[name].attrs
            if node.op not in _RULES and (attrs.get("_noinline") or "api_implements" in attrs):
                return f"the function '{name}' asks not to be inlined"
            if name in inside:
                return f"the function '{name}' runs itself"
        if not _fits_functions(graph, node, functions):
            return "its inputs or results do not fit its functions"
        return None


def _why_kept(node: Node, options: LowerOptions) -> str | None:
    if attr := next(filter(node.attrs.get, _COMPILED_ELSEWHERE), None):
        return f"it has {attr}, so a compiler takes it whole"
    if node.op in _RULES:
        is_wanted = options.unmarked or node.attrs.get(_LOWER)
        return None if is_wanted else f"it is not marked {_LOWER}"
    if options.inline_calls:
        return "it must be compiled whole" if node.attrs.get("_XlaMustCompile") else None
    return None if node.attrs.get(INLINE) else "only Grappler inlines calls"


def _is_sound(graph: Graph, name: str) -> bool:
    """Whether a body can be copied: an op that TensorFlow lacks does not prevent that."""
    if name not in graph.functions:
        return False
    function = graph.functions[name]
    return None not in (*function.input_dtypes, *function.output_dtypes) and not any(
        problem.kind in ("missing-input", "cycle") for problem in body_problems(graph.body(name))
    )


def _fits_functions(graph: Graph, node: Node, names: list[str]) -> bool:
    if any(kind in ("missing-attribute", "input-count") for kind, _ in node_faults(graph, node)):
        return False
    functions = [graph.functions[name] for name in names]
    signatures = [(function.input_dtypes, function.output_dtypes) for function in functions]
    if node.op in WHILE_OPS:
        state = node.attr("T")
        fits = signatures == [(state, (DType.BOOL,)), (state, state)]
        return fits and bool(carried_variables(graph, node))
    if node.op in FUNCTIONAL_OPS:
        is_switchable = node.get("Tcond", DType.BOOL) is DType.BOOL
        return is_switchable and set(signatures) == {(node.attr("Tin"), node.attr("Tout"))}
    return True


PASS = Pass(
    "lower-control-flow",
    Kind.GRAPH,
    "Turns each marked While, If and Case into Switch and Merge nodes, as TensorFlow does.",
    lower_control_flow,
    LowerOptions,
)
