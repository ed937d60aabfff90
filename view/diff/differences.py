"""The differences between two graphs, one by one, as the canvas marks them."""

import functools
from collections.abc import Iterator, Sequence

from ...graph import Graph
from ...passes import Decision
from .comparison import GraphDiff, body_or_nothing, diff_graphs
from .union import Union, unite


@functools.lru_cache(4)
def differences(before: Graph, after: Graph) -> Sequence[Decision]:
    """Those that mark a card count as applied. A new name or a new cluster alone marks none."""
    diff = diff_graphs(before, after)
    found = list(_in_body(diff, unite(before, after, by_structure=True), None))
    for name, inner in diff.functions.items():
        bodies = body_or_nothing(before, name), body_or_nothing(after, name)
        found += _in_body(inner, unite(*bodies, by_structure=True), name)
    return sorted(found, key=lambda decision: not decision.applied)


def _in_body(diff: GraphDiff, union: Union, function: str | None) -> Iterator[Decision]:
    reasons = {new: [f"was named {old}"] for old, new in diff.renamed.items()}
    for change in diff.changed:
        reasons.setdefault(change.name, []).extend(change.describe())
    for name, called in union.callers.items():
        reasons.setdefault(name, []).append(f"calls {called}, which differs")
    for name, lines in reasons.items():
        is_marked = name in union.statuses
        yield Decision(name, "; ".join(lines), is_marked, read=(name,), function=function)
    for name in diff.added:
        yield Decision(name, "added", True, added=(name,), function=function)
    for name in diff.removed:
        yield Decision(name, "removed", True, removed=(name,), function=function)
    if union.before.outputs != union.after.outputs and union.before.nodes and union.after.nodes:
        old, new = (", ".join(ref.short for ref in g.outputs) for g in (union.before, union.after))
        nodes = tuple(ref.node for ref in union.after.outputs)
        reason = f"{old or '(none)'} → {new or '(none)'}"
        yield Decision("return", reason, False, read=nodes, function=function)
