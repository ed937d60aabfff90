"""The frame analysis as a step of the pipeline."""

from collections import defaultdict

from ...analysis.frames import Frames, infer_frames, stranded_fetches
from ...graph import Graph
from ...graph.wording import counted
from ..base import Decision, Kind, Pass, PassResult


def show_frames(graph: Graph) -> PassResult:
    """One finding for each edge that crosses frames illegally, then one for each frame."""
    view = infer_frames(graph)
    problems = (*view.problems, *stranded_fetches(graph))
    findings = [Decision(item.nodes[0], item.message, read=item.nodes) for item in problems]
    members: dict[Frames, list[str]] = defaultdict(list)
    for name, frames in view.stacks.items():
        members[frames].append(name)
    for (*outer, frame), names in members.items():
        where = f" inside '{outer[-1]}'" if outer else ""
        reason = f"is a loop{where} with {counted(len(names), 'node')} of its own"
        findings.append(Decision(frame, reason, applied=True, read=tuple(names)))
    if not findings:
        findings.append(Decision("the graph", "has no Enter node, so it has no frames"))
    return PassResult(graph, tuple(findings))


PASS = Pass(
    "frames",
    Kind.ANALYSIS,
    "Finds the loops that each node runs in. A cluster never crosses the edge of one.",
    lambda graph, _: show_frames(graph),
)
