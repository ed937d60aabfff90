"""`jitscope diff`."""

import click

from ..formats import load
from ..graph import Graph
from ..graph.wording import counted
from ..view.dialects import dialect_of
from ..view.diff.comparison import GraphDiff, body_or_nothing, diff_graphs
from . import flags
from .terminal import print_json, say, say_some


@click.command()
@click.argument("before", metavar="A")
@click.argument("after", metavar="B")
@flags.as_json
def command(before: str, after: str, as_json: bool) -> None:
    """Compare two graphs, matching nodes by name and then by structure."""
    old, new = load(before).graph, load(after).graph
    diff = diff_graphs(old, new)
    if as_json:
        print_json(diff.as_json())
        return
    say(f"{before} → {after}: {_summary(diff)}", bold=True)
    _show(diff, old, new)
    for name, inside in diff.functions.items():
        say()
        say(f"Function {name}: {_summary(inside)}", bold=True)
        _show(inside, body_or_nothing(old, name), body_or_nothing(new, name))


def _summary(diff: GraphDiff) -> str:
    kinds = {
        "added": diff.added,
        "removed": diff.removed,
        "changed": diff.changed,
        "renamed": diff.renamed,
    }
    parts = [f"{len(nodes):,} {kind}" for kind, nodes in kinds.items() if nodes]
    if diff.functions:
        parts.append(f"differences in {counted(len(diff.functions), 'function')}")
    return ", ".join(parts) or "no difference"


def _show(diff: GraphDiff, old: Graph, new: Graph) -> None:
    say_some([f"- {dialect_of(old).line(old, name)}" for name in diff.removed])
    say_some([f"+ {dialect_of(new).line(new, name)}" for name in diff.added])
    say_some([f"~ {change.name}: {'; '.join(change.describe())}" for change in diff.changed])
    say_some([f"= {was} is now {name}" for was, name in diff.renamed.items()])
