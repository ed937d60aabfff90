"""Finds nodes by name, op, attribute or regular expression."""

import re
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..graph import Graph, JitscopeError, Node
from ..graph.text import format_attr

REGEX_SECONDS = 5
_VALUES_SEARCHED = 16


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
    tests = [_test(word) for word in words]
    hits = [
        Hit(node.name, node.op, function)
        for function, body in _bodies(graph)
        for node in body
        if all(test(node) for test in tests)
    ]
    wanted = re.sub(r":\d+$", "", query.strip().casefold())
    return sorted(hits, key=lambda hit: (hit.function is not None, _distance(hit, wanted)))


def _bodies(graph: Graph) -> Iterator[tuple[str | None, Graph]]:
    yield None, graph
    yield from ((name, function.body) for name, function in graph.functions.items())


def _distance(hit: Hit, wanted: str) -> int:
    name = hit.name.casefold()
    last = name.rpartition("/")[2]
    return [name == wanted, wanted in (last, hit.op.casefold()), wanted in last, True].index(True)


def _test(word: str) -> Callable[[Node], object]:
    if len(word) > 2 and word[0] == word[-1] == "/":
        return _regular_expression(word)
    word = word.casefold()
    if word.startswith("op:"):
        return lambda node: node.op.casefold() == word.removeprefix("op:")
    if "=" in word:
        attribute, _, value = word.partition("=")
        return lambda node: any(value in text.casefold() for text in _values(node, attribute))
    part = re.sub(r"^\^|:\d+$", "", word)  # As pasted from a GraphDef's inputs.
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


def _values(node: Node, attribute: str) -> Iterator[str]:
    if attribute == "device" and node.device:
        yield node.device
    defaults = node.facts.defaults if node.facts else {}
    for name, value in {**defaults, **node.attrs}.items():
        if name.casefold() == attribute:
            yield format_attr(value, _VALUES_SEARCHED)
