"""Source lines, as TensorFlow's `GraphDebugInfo` holds them: a stack trace for each node."""

from collections.abc import Iterable, Mapping
from typing import Any

from ...graph import Graph
from ...graph.node import SourceLine
from ...probe.places import is_users


def _users_line(stack: Iterable[tuple[str, int, str]]) -> SourceLine | None:
    """The innermost frame that is in no installed library. A stack comes outermost first."""
    own = [SourceLine(*frame) for frame in stack if is_users(frame[0])]
    return own[-1] if own else None


def read_source_lines(message: Any) -> dict[str, SourceLine | None]:
    """By `node@function`, or `node@` at the top level."""
    stacks = {key: trace.file_line_cols for key, trace in message.traces.items()}
    for key, number in message.name_to_trace_id.items():
        stacks[key] = [message.frames_by_id[i] for i in message.traces_by_id[number].frame_id]
    files = dict(enumerate(message.files))
    return {
        key if "@" in key else f"{key}@": _users_line(
            (files[frame.file_index], frame.line, frame.func)
            for frame in stack
            if frame.file_index in files
        )
        for key, stack in stacks.items()
    }


def with_source_lines(graph: Graph, lines: Mapping[str, SourceLine | None]) -> Graph:
    """The graph with these lines, keyed as `read_source_lines` keys them, in its nodes' origins."""

    def located(body: Graph, function: str) -> Graph:
        found = ((node, lines.get(f"{node.name}@{function}")) for node in body)
        return body.edited(
            node.replace(origin=node.origin._replace(source=line), unread=node.unread)
            for node, line in found
            if line
        )

    if not lines:
        return graph
    functions = (f.replace(body=located(f.body, f.name)) for f in graph.functions.values())
    return located(graph, "").with_functions(functions)


def add_source_lines(message: Any, bodies: Mapping[str, Graph]) -> None:
    """Adds a trace for each node whose line the message lacks. The top level's key is empty."""
    known = read_source_lines(message)
    for function, body in bodies.items():
        for node in body:
            key, line = f"{node.name}@{function}", node.origin.source
            if line and known.get(key) != line:
                message.files.extend({line.file} - set(message.files))
                file_index = list(message.files).index(line.file)
                message.name_to_trace_id.pop(key, None)
                message.traces[key].file_line_cols.add(
                    file_index=file_index, line=line.line, func=line.function
                )
