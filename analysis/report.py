"""What the analyses say about a graph as it was loaded."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..graph import Graph
from ..graph.hlo import HloGraph
from ..graph.validation import Problem, find_problems
from .caching import per_graph
from .frames import Frames, infer_frames
from .must_be_const import must_be_const


@dataclass(frozen=True)
class FunctionAnalysis:
    must_be_const: tuple[str, ...]
    const_args: tuple[int, ...]


@dataclass(frozen=True)
class Analysis:
    nodes: int
    """How many there are at the top level."""
    problems: tuple[Problem, ...]
    num_frames: int
    frames: Mapping[str, Frames]
    """For each node that is in a frame."""
    must_be_const: tuple[str, ...]
    functions: Mapping[str, FunctionAnalysis]

    def as_json(self) -> dict[str, Any]:
        return {
            "nodes": self.nodes,
            "problems": [
                dataclasses.asdict(problem) | {"nodes": list(problem.nodes)}
                for problem in self.problems
            ],
            "num_frames": self.num_frames,
            "frames": {name: list(frames) for name, frames in self.frames.items()},
            "must_be_const": list(self.must_be_const),
            "functions": {
                name: {"must_be_const": list(f.must_be_const), "const_args": list(f.const_args)}
                for name, f in self.functions.items()
            },
        }


@dataclass(frozen=True)
class HloAnalysis(Analysis):
    """Its `nodes` are the entry computation's instructions. It has no frames and no constants."""

    computations: Mapping[str, int]
    """How many instructions each has."""
    opcodes: Mapping[str, int]

    def as_json(self) -> dict[str, Any]:
        counts = {"computations": dict(self.computations), "opcodes": dict(self.opcodes)}
        return super().as_json() | counts


@per_graph
def analyze(graph: Graph) -> Analysis:
    if isinstance(graph, HloGraph):
        module = graph.module
        sizes = {name: len(c.instructions) for name, c in module.computations.items()}
        return HloAnalysis(len(module.entry.instructions), (), 0, {}, (), {}, sizes, module.opcodes)
    view = infer_frames(graph)
    return Analysis(
        nodes=len(graph),
        problems=all_problems(graph),
        num_frames=view.num_frames,
        frames=dict(sorted(view.stacks.items())),
        must_be_const=tuple(sorted(must_be_const(graph).nodes)),
        functions={name: _analyze_function(graph.body(name)) for name in sorted(graph.functions)},
    )


@per_graph
def all_problems(graph: Graph) -> tuple[Problem, ...]:
    """What is wrong with the structure and the frames, at the top level and in every function."""
    problems = [*find_problems(graph), *infer_frames(graph).problems]
    for name in graph.functions:
        found = infer_frames(graph.body(name)).problems
        problems += (dataclasses.replace(problem, function=name) for problem in found)
    return tuple(problems)


def _analyze_function(body: Graph) -> FunctionAnalysis:
    marked = must_be_const(body)
    return FunctionAnalysis(tuple(sorted(marked.nodes)), marked.arguments)
