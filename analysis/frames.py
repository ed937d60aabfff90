"""Which v1 loops each node runs in: TensorFlow's `FrameView`."""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ..graph import Graph, Node
from ..graph.facts import ENTER_OPS, EXIT_OPS, MERGE_OPS, NEXT_ITERATION_OPS
from ..graph.validation import Problem
from .caching import per_graph

_LOOP_OPS = ENTER_OPS | EXIT_OPS | MERGE_OPS | NEXT_ITERATION_OPS

Frames: TypeAlias = tuple[str, ...]
"""Frame names, outermost first."""


def describe_frames(frames: Frames) -> str:
    return f"frame '{' > '.join(frames)}'" if frames else "no frame"


@dataclass(frozen=True, slots=True)
class Crossing:
    """An edge that changes frames with no Enter or Exit."""

    source: str
    consumer: str
    source_frames: Frames
    consumer_frames: Frames
    path: tuple[str, ...]
    """The nodes from the one that makes the value to the consumer."""
    origin_frames: Frames
    """The frames of that first node."""

    @property
    def message(self) -> str:
        message = (
            f"Node '{self.consumer}', in {describe_frames(self.consumer_frames)}, "
            f"reads '{self.source}', in {describe_frames(self.source_frames)}."
        )
        if self.path[0] == self.source:
            return message
        origin = f"'{self.path[0]}', in {describe_frames(self.origin_frames)}"
        return f"{message} The value comes from {origin}."

    @property
    def advice(self) -> str:
        origin, target = self.origin_frames, self.consumer_frames
        leaves = [name for name in origin if name not in target]
        enters = [name for name in target if name not in origin]
        if not leaves:
            return f"Bring '{self.path[0]}' into the loop '{(enters or target)[-1]}' with an Enter."
        use = f"pass that result to the loop '{enters[0]}'" if enters else "use that result"
        return (
            f"Return '{self.path[0]}' from the loop '{leaves[-1]}' as a loop variable, "
            f"so that it leaves through an Exit, and {use}."
        )


@dataclass(frozen=True, eq=False)
class FrameView:
    """Each node's frames. As in TensorFlow, a loop's Enter and Exit nodes are inside it."""

    stacks: Mapping[str, Frames]
    """The frames of each node that is in any."""
    names: tuple[str, ...]
    exits: frozenset[str]
    crossings: tuple[Crossing, ...] = ()
    problems: tuple[Problem, ...] = ()
    """One for each crossing, and for each control-flow node that has no loop."""

    @property
    def num_frames(self) -> int:
        return len(self.names)

    def frames(self, node: str) -> Frames:
        return self.stacks.get(node, ())

    def is_in_frame(self, node: str) -> bool:
        return node in self.stacks

    def output_frames(self, node: str) -> Frames:
        """Where the node's outputs live, which for an Exit is one frame further out."""
        frames = self.stacks.get(node, ())
        return frames[:-1] if node in self.exits else frames


@per_graph
def infer_frames(graph: Graph) -> FrameView:
    """A graph's frames. A node with inputs from different ones goes to the likeliest."""
    return _Inference(graph).run() if graph.original is graph else infer_frames(graph.original)


def stranded_fetches(graph: Graph) -> list[Problem]:
    """A fetch inside a loop has a value in every iteration, and none when the run ends."""
    view = infer_frames(graph)
    return [
        Problem(
            "frame",
            f"The result '{name}' is in {describe_frames(frames)}, and has no value outside. "
            "Return it from the loop as a loop variable, so that it leaves through an Exit.",
            (name,),
        )
        for name in dict.fromkeys(ref.node for ref in graph.outputs)
        if (frames := view.output_frames(name))
    ]


def frame_name(enter: Node) -> str:
    return str(enter.get("frame_name", enter.name))


class _Inference:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.enters: dict[str, list[str]] = defaultdict(list)
        self.control_flow = [node for node in graph if node.op in _LOOP_OPS]
        for node in self._with_op(ENTER_OPS):
            self.enters[frame_name(node)].append(node.name)
        self.exits = frozenset(node.name for node in self._with_op(EXIT_OPS))
        self.stacks: dict[str, Frames] = {}
        self.outputs: dict[str, Frames] = {}
        """The frames of each visited node's outputs."""
        self.illegal: list[tuple[str, str, Frames]] = []
        self.loop_members = functools.cache(self._find_loop_members)

    def run(self) -> FrameView:
        if self.enters:
            self._place_nodes()
        crossings = tuple(self._crossing(*edge) for edge in dict.fromkeys(self.illegal))
        problems = [
            Problem("frame", f"{c.message} {c.advice}", (c.consumer, *reversed(c.path[:-1])))
            for c in crossings
        ]
        problems += self._stray_exits()
        return FrameView(self.stacks, tuple(self.enters), self.exits, crossings, tuple(problems))

    def _with_op(self, ops: frozenset[str]) -> list[Node]:
        return [node for node in self.control_flow if node.op in ops]

    def _place_nodes(self) -> None:
        graph = self.graph
        for node in graph.order:
            self._place(node)
        if len(self.outputs) < len(graph):  # The rest lie on or after an illegal cycle.
            for node in [node for node in graph if node.name not in self.outputs]:
                self._place(node)
        for merge in self._with_op(MERGE_OPS):
            frames = self.stacks.get(merge.name, ())
            for source in merge.sources:
                if self.outputs.get(source, frames) != frames:
                    self.illegal.append((source, merge.name, frames))

    def _place(self, node: Node) -> None:
        outputs = self.outputs
        arriving = {outputs[source] for source in node.sources if source in outputs}
        if len(arriving) > 1:
            frames = self._likeliest(node, sorted(arriving, key=lambda stack: (len(stack), stack)))
            strangers = (name for name in node.sources if outputs.get(name, frames) != frames)
            self.illegal += ((name, node.name, frames) for name in strangers)
        else:
            frames = arriving.pop() if arriving else ()
        if node.op in ENTER_OPS:
            frames = (*frames, frame_name(node))
        if frames:
            self.stacks[node.name] = frames
        outputs[node.name] = frames[:-1] if node.op in EXIT_OPS else frames

    def _likeliest(self, node: Node, candidates: Sequence[Frames]) -> Frames:
        """The innermost loop that the node is part of, else the outermost candidate."""
        fitting = [frames for frames in candidates if self._is_part_of(node.name, frames)]
        innermost = fitting[-1][-1] if fitting else None
        return next((frames for frames in fitting if frames[-1] == innermost), candidates[0])

    def _is_part_of(self, name: str, frames: Frames) -> bool:
        """Whether a node was written in the innermost loop, by its name scope or by its use."""
        if not frames:
            return False
        scope = frames[-1].removesuffix("/while_context")
        return name.startswith(f"{scope}/") or name in self.loop_members(frames[-1])

    def _find_loop_members(self, frame: str) -> set[str]:
        """The nodes that feed a loop's next iteration without passing one of its Enters."""
        graph = self.graph
        members = set(self.enters[frame])
        readers = (edge.target for enter in self.enters[frame] for edge in graph.consumers(enter))
        pending = [name for name in readers if graph[name].op in MERGE_OPS]
        while pending:
            name = pending.pop()
            if name in graph and name not in members:
                members.add(name)
                pending += graph[name].sources
        return members

    def _crossing(self, source: str, consumer: str, consumer_frames: Frames) -> Crossing:
        path = [consumer, source]
        while (earlier := self._carried_from(path[-1])) and earlier not in path:
            path.append(earlier)
        origin_frames = self.outputs[path[-1]]
        source_frames = self.outputs[source]
        return Crossing(
            source, consumer, source_frames, consumer_frames, tuple(path[::-1]), origin_frames
        )

    def _carried_from(self, name: str) -> str | None:
        """The input that put a node in a loop where it was not meant to be, if there is one."""
        node, frames = self.graph[name], self.outputs[name]
        framed = [source for source in node.sources if self.outputs.get(source)]
        if node.op in ENTER_OPS:
            parents = {self.outputs[enter] for enter in self.enters[frame_name(node)]}
            strayed = len(frames) > min(map(len, parents))
        else:
            came_in_stray = any(
                self.graph[s].op in ENTER_OPS and self._carried_from(s) for s in framed
            )
            strayed = came_in_stray or not self._is_part_of(name, frames)
        return framed[0] if strayed and framed else None

    def _stray_exits(self) -> list[Problem]:
        strays = self._with_op(EXIT_OPS | NEXT_ITERATION_OPS)
        return [
            Problem(
                "frame",
                f"Node '{node.name}' ({node.op}) is in no frame. Feed it from inside a loop.",
                (node.name,),
            )
            for node in strays
            if node.name not in self.stacks
        ]
