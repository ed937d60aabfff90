"""Finds nodes by name, op, attribute or regular expression."""

import re
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..graph import Graph, JitscopeError, Node
from .dialects import Dialect, dialect_of

REGEX_SECONDS = 5


class Hit(NamedTuple):
    name: str
    op: str
    function: str | None = None
    """The function whose body holds it; None in the graph that was searched."""


def search(graph: Graph, query: str) -> list[Hit]:
    """Nodes that match every word of the query, whatever its case; the best come first.

    A word is part of a name or an op, `op:Type`, `attribute=value` (the value may be partial or
    empty) or `/a regular expression/`, which is tried on names and ops.
    """
    words = re.findall(r"/(?:\\.|[^\\])+?/(?!\S)|\S+", query)
    if not words:
        return []
    tests = [_test(word, dialect_of(graph)) for word in words]
    hits = [
        Hit(node.name, node.op, function)
        for function, body in _bodies(graph)
        for node in body
        if all(test(node) for test in tests)
    ]
    wanted = re.sub(r"^%|:\d+$", "", query.strip().casefold())
    return sorted(hits, key=lambda hit: (hit.function is not None, _distance(hit, wanted)))


def _bodies(graph: Graph) -> Iterator[tuple[str | None, Graph]]:
    yield None, graph
    yield from ((name, function.body) for name, function in graph.functions.items())


def _distance(hit: Hit, wanted: str) -> int:
    name = hit.name.casefold()
    last = name.rpartition("/")[2]
    return [name == wanted, wanted in (last, hit.op.casefold()), wanted in last, True].index(True)


def _test(word: str, dialect: Dialect) -> Callable[[Node], object]:
    if len(word) > 2 and word[0] == word[-1] == "/":
        return _regular_expression(word)
    word = word.casefold()
    if word.startswith("op:"):
        return lambda node: node.op.casefold() == word.removeprefix("op:")
    if "=" in word:
        attribute, _, value = word.partition("=")
        return lambda node: any(
            value in text.casefold() for text in dialect.fields(node, attribute)
        )
    part = re.sub(r"^[\^%]|:\d+$", "", word)  # As pasted from a node's operands.
    return lambda node: part in node.name.casefold() or part in node.op.casefold()


def _regular_expression(word: str) -> Callable[[Node], object]:
    """Some patterns take years on a long name, so all matching shares one deadline."""
    import regex

    try:
        pattern = regex.compile(word[1:-1], regex.IGNORECASE)
    except regex.error as error:
        raise JitscopeError(f"{word} is not a regular expression: {error}.") from None
    deadline = time.monotonic() + REGEX_SECONDS

    def matches(text: str) -> object:
        try:
            return pattern.search(text, timeout=max(deadline - time.monotonic(), 0))
        except TimeoutError:
            raise JitscopeError(
                f"{word} took over {REGEX_SECONDS} s to match. Write it without nested repeats."
            ) from None

    return lambda node: matches(node.name) or matches(node.op)
