"""Finds the line of each mistake in a text that reads as a graph all the same."""

from collections.abc import Iterator

from ..graph import Graph
from ..paths import descendants
from ..validation import Problem, find_problems
from ..wording import did_you_mean
from .parser import RETURN, parse_with_lines
from .tokens import TextError, fault

_MOST_FAULTS = 20


def find_faults(text: str) -> list[TextError]:
    """The first few mistakes, such as a mistyped input or op, by line. Bad syntax is raised."""
    graph, lines = parse_with_lines(text)

    def line_of(problem: Problem) -> int:
        return lines[problem.function, problem.nodes[0] if problem.nodes else RETURN]

    problems = sorted(_own_problems(graph), key=line_of)[:_MOST_FAULTS]
    return [fault(line_of(p), " ".join((p.message, *_names_meant(graph, p)))) for p in problems]


def _own_problems(graph: Graph) -> Iterator[Problem]:
    """Types are worked out along the edges, so after one mistake every node lacks its own."""
    problems = find_problems(graph)
    for function in (None, *graph.functions):
        body = graph.body(function) if function else graph
        own = [problem for problem in problems if problem.function == function]
        faulty = {name for problem in own for name in problem.nodes}
        readers = (edge.target for name in faulty for edge in body.consumers(name))
        unread = (name for p in own if p.kind == "missing-input" for name in p.nodes)
        untyped = descendants(body, [*readers, *unread])
        yield from (p for p in own if p.kind != "missing-attribute" or p.nodes[0] not in untyped)


def _names_meant(graph: Graph, problem: Problem) -> Iterator[str]:
    body = graph.body(problem.function) if problem.function else graph
    node = body[problem.nodes[0]] if problem.nodes else None
    if problem.kind == "missing-input":
        used = node.sources if node else body.ends
        known = [name for name in body.nodes if name not in problem.nodes]
    elif problem.kind == "missing-function" and node:
        used, known = node.function_names, list(graph.functions)
    else:
        return
    unknown = (name for name in dict.fromkeys(used) if name not in known)
    named = (name for name in unknown if f"'{name}'" in problem.message)
    yield from filter(None, (did_you_mean(name, known) for name in named))
