"""Gathers what a pass moves to the host, and makes the new graph of it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ....analysis.shapes import infer_shapes
from ....graph import Builder, Graph, Node, TensorRef
from ....graph.paths import left_unread
from ....graph.wording import counted
from ...base import Decision, Fold, PassResult
from .host import Hoister, is_heavy

_MIN_PART_SIZE = 4
_MIN_FOLD_SIZE = 5


class Hoisting:
    def __init__(self, graph: Graph, may_split: bool) -> None:
        self.graph = graph
        self.shapes = infer_shapes(graph)
        self.build = Builder(graph)
        self.reroute: dict[TensorRef, TensorRef] = {}
        self._may_split = may_split
        self._decisions: list[Decision] = []
        self._decided = 0

    def hosts(self) -> Iterator[Hoister]:
        members: dict[str, list[Node]] = defaultdict(list)
        for node in self.graph.order:
            if node.cluster:
                members[node.cluster].append(node)
        for nodes in members.values():
            yield Hoister(self.build, self.shapes, nodes, self._may_split)

    def decline(self, subject: str, reason: str) -> None:
        self._decisions.append(Decision(subject, reason, read=(subject,)))

    def record(self, subject: str, reason: str) -> None:
        """A decision that takes credit for the nodes built since the last one."""
        added = tuple(self.build.nodes)[self._decided :]
        self._decided += len(added)
        self._decisions.append(Decision(subject, reason, applied=True, added=added))

    def result(self) -> PassResult:
        if not any(decision.applied for decision in self._decisions):
            return PassResult(self.graph, tuple(self._decisions))
        graph = self.graph.edited(self.build.nodes.values(), reroute=self.reroute)
        graph = graph.replace(outputs=self.graph.outputs)  # A fetched node stays, under its name.
        replaced = [self.graph[name] for name in self.build.nodes if name in self.graph]
        loose = [source for node in replaced for source in node.sources]
        loose += [ref.node for ref in self.reroute]
        loose += [name for name in self.build.nodes if name not in self.graph]
        graph = graph.edited(remove=left_unread(graph, loose, lambda node: True))
        outside = {name for name, node in self.build.nodes.items() if not node.cluster}
        graph, splits = _split_clusters(graph, outside)
        decisions = [_settled(decision, graph) for decision in self._decisions]
        groups = (tuple(name for name in d.added if name in outside) for d in decisions)
        folds = tuple(Fold("sizes, on the host", g) for g in groups if len(g) >= _MIN_FOLD_SIZE)
        return PassResult(graph, (*decisions, *splits), folds=folds)


def _settled(decision: Decision, graph: Graph) -> Decision:
    """The decision, naming only nodes that are really there, or really gone."""
    if not decision.applied:
        return decision
    subject = (decision.subject,)
    read, removed = (subject, ()) if decision.subject in graph else ((), subject)
    added = tuple(name for name in decision.added if name in graph and name != decision.subject)
    return Decision(decision.subject, decision.reason, True, read, removed, added)


def _split_clusters(graph: Graph, outside: set[str]) -> tuple[Graph, list[Decision]]:
    """Where the new host nodes both read a cluster and feed it, it becomes several clusters."""
    depths: dict[str, dict[str, int]] = {}  # By node, then by the cluster that it is counted for.
    for node in graph.order:
        if node.cluster or node.name in outside:
            depth = depths[node.name] = {node.cluster: 0} if node.cluster else {}
            for source in node.sources:
                leaves = node.name in outside and source not in outside
                for cluster, count in depths.get(source, {}).items():
                    if node.cluster in (None, cluster):
                        depth[cluster] = max(depth.get(cluster, 0), count + leaves)
    edits: list[Node] = []
    decisions = []
    for cluster, names in graph.clusters.items():
        parts = _parts(graph, {name: depths[name][cluster] for name in names})
        minimum = _MIN_PART_SIZE if len(parts) > 1 else 1
        for number, part in enumerate(parts):
            name = f"{cluster}_part_{number}" if len(parts) > 1 else cluster
            label = name if _is_worth_compiling(part, minimum) else None
            edits += [node.with_cluster(label) for node in part if label != cluster]
        if len(parts) > 1:
            reason = (
                f"is now {counted(len(parts), 'part')}: the host needs a result from its middle"
            )
            decisions.append(Decision(cluster, reason, applied=True, read=tuple(names)))
    return graph.edited(edits), decisions


def _parts(graph: Graph, depths: dict[str, int]) -> list[list[Node]]:
    parts: dict[int, list[Node]] = defaultdict(list)
    for name, depth in depths.items():
        if graph[name].op == "Const":  # It goes with its first reader.
            readers = (edge.target for edge in graph.consumers(name))
            depth = min((depths.get(reader, depth) for reader in readers), default=depth)
        parts[depth].append(graph[name])
    return [parts[depth] for depth in sorted(parts)]


def _is_worth_compiling(nodes: Sequence[Node], minimum: int) -> bool:
    work = [node for node in nodes if node.op not in ("Const", "Identity")]
    needs_xla = any(node.facts and not node.facts.cpu_kernel for node in work)
    return len(work) >= minimum or needs_xla or any(map(is_heavy, work))
