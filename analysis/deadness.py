"""When each node runs rather than being dead: TensorFlow's deadness analysis.

A cluster runs whole or not at all, so only nodes with the same deadness may share one.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..graph import Graph, Node, TensorRef
from ..graph.facts import MERGE_OPS, NEXT_ITERATION_OPS, SWITCH_OPS
from .frames import infer_frames
from .predicates import Algebra, Connective, Formula

_RECEIVE_OPS = frozenset({"_Recv", "_HostRecv"})


@dataclass(frozen=True, eq=False)
class Deadness:
    formulas: Mapping[str, Formula]
    always: Formula

    def of(self, node: str) -> Formula:
        """Compare two of these with `is`."""
        return self.formulas.get(node, self.always)


def deadness(graph: Graph) -> Deadness:
    solver = _Solver(graph)
    if graph.nodes_with_op(*SWITCH_OPS, *MERGE_OPS, *_RECEIVE_OPS):
        for nodes in _units(graph):
            solver.solve(nodes)
    return Deadness(solver.alive, solver.algebra.true)


def _units(graph: Graph) -> Iterator[Sequence[Node]]:
    """Each outermost loop, and each node outside all loops, producers first."""
    stacks = infer_frames(graph).stacks
    loops: dict[str, list[Node]] = defaultdict(list)
    for node in graph.order:
        if node.name in stacks:
            loops[stacks[node.name][0]].append(node)
    unseen = {node.name: node for node in graph.order}
    for first in graph.order:
        # A loop can come up before all its inputs have, and then pulls them forward.
        pending: list[str | list[Node]] = [first.name]
        while pending:
            item = pending.pop()
            if isinstance(item, list):
                yield item
            elif item in unseen:
                unit = loops[stacks[item][0]] if item in stacks else [unseen[item]]
                for node in unit:
                    del unseen[node.name]
                pending.append(unit)
                pending += (name for node in unit for name in node.sources if name in unseen)


class _Solver:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.frames = infer_frames(graph)
        self.algebra = Algebra()
        self.alive: dict[str, Formula] = {}
        """When a node's control output is live, and its data outputs unless it is a Switch."""
        self.branches: dict[TensorRef, Formula] = {}

    def solve(self, nodes: Sequence[Node]) -> None:
        merges = [node for node in nodes if node.op in MERGE_OPS and self._back_edge(node)]
        if not merges:
            for node in nodes:
                self._visit(node)
            return
        # First suppose that all variables of a loop are alive together, as they nearly always are.
        frames = {merge.name: " > ".join(self.frames.frames(merge.name)) for merge in merges}
        self._solve_loop(nodes, frames, {name: f"in the loop '{f}'" for name, f in frames.items()})
        found = {(frame, self.alive[name]) for name, frame in frames.items()}
        recurrent = all(formula.connective is Connective.RECURRENCE for _, formula in found)
        if not recurrent or len(found) > len(set(frames.values())):
            self._solve_loop(nodes, frames, {name: f"'{name}' is alive" for name in frames})

    def _solve_loop(
        self, nodes: Sequence[Node], frames: Mapping[str, str], unknowns: Mapping[str, str]
    ) -> None:
        """Sweeps with a symbol for each loop Merge, then with the recurrences that this shows."""
        for node in nodes:
            if node.name in unknowns:
                self.alive[node.name] = self.algebra.symbol(unknowns[node.name])
            else:
                self._visit(node)
        steps = {name: self._step(self.graph[name]) for name in unknowns}
        for node in nodes:
            if step := steps.get(node.name):
                back_edge = self._back_edge(node)
                entries = [self._of(ref) for ref in node.inputs if ref != back_edge]
                start = self.algebra.any_of(entries + self._controls(node))
                self.alive[node.name] = self.algebra.recurrence(start, step, frames[node.name])
            elif node.op not in MERGE_OPS:  # A cond's Merge keeps its first formula.
                self._visit(node)

    def _step(self, merge: Node) -> Formula | None:
        """The step, if the Merge's back edge is alive when `merge AND step` holds."""
        unknown, back_edge = self.alive[merge.name], self._back_edge(merge)
        looped = self._of(back_edge) if back_edge else unknown
        if looped.connective is not Connective.AND or unknown not in looped.operands:
            return None
        rest = [term for term in looped.operands if term is not unknown]
        return None if any(term.mentions(unknown) for term in rest) else self.algebra.all_of(rest)

    def _visit(self, node: Node) -> None:
        algebra = self.algebra
        inputs = [self._of(ref) for ref in node.inputs]
        if node.op in MERGE_OPS:
            self.alive[node.name] = algebra.any_of(inputs)
            return
        if node.controls:
            inputs += self._controls(node)
        if node.op == "ControlTrigger":
            inputs = []
        elif node.op in _RECEIVE_OPS:
            inputs.append(algebra.symbol(f"'{node.name}' is alive"))
        elif node.op in SWITCH_OPS and len(node.inputs) == 2:
            for port, conditions in enumerate(self._conditions(node)):
                self.branches[node.output(port)] = algebra.all_of([*inputs, *conditions])
        self.alive[node.name] = algebra.all_of(inputs)

    def _conditions(self, switch: Node) -> list[list[Formula]]:
        """For each output of a Switch, what its predicate or index must satisfy."""
        algebra, selector = self.algebra, switch.inputs[1]
        if switch.op != "_SwitchN":
            holds = self._test(selector, True, f"'{selector.short}'")
            return [[algebra.negation(holds)], [holds]]
        indices = range(switch.get("num_outs", 1) - 1)
        tests = [self._test(selector, index, f"'{selector.short}' = {index}") for index in indices]
        failed = [algebra.negation(test) for test in tests]
        return [*([*failed[:index], test] for index, test in enumerate(tests)), failed]

    def _test(self, selector: TensorRef, value: int, label: str) -> Formula:
        constant = self.graph.constant(selector)
        if constant is None or constant.size != 1:
            return self.algebra.symbol(label)
        return self.algebra.true if constant.array.item() == value else self.algebra.false

    def _of(self, ref: TensorRef) -> Formula:
        return self.branches.get(ref) or self.alive.get(ref.node, self.algebra.true)

    def _controls(self, node: Node) -> list[Formula]:
        return [self.alive.get(name, self.algebra.true) for name in node.controls]

    def _back_edge(self, merge: Node) -> TensorRef | None:
        known = (ref for ref in merge.inputs if ref.node in self.graph)
        return next((ref for ref in known if self.graph[ref.node].op in NEXT_ITERATION_OPS), None)
