"""Finds nodes by name, op, attribute or regular expression."""

import re
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..graph import DType, Graph, JitscopeError, Node
from ..graph.dtypes import SPELLINGS
from ..graph.text import format_attr
from .dialects import Dialect, dialect_of

REGEX_SECONDS = 5

_WORD = re.compile(
    r"""/(?:\\.|[^\\])+?/(?!\S)
    | [^\s=]+ (?:=|\s+=\s*) (?: \[[^\]]*\]? | \([^)]*\)? | \{[^}]*\}? | "[^"]*" | '[^']*' | \S )*
    | \S+""",
    re.VERBOSE,
)
"""A regular expression; an attribute, with any spaces in its value's brackets; or a plain word."""
_TYPES = {
    prefix + spelling.casefold(): dtype.short
    for spelling, dtype in SPELLINGS.items()
    for prefix in ("", "tf.", "np.", "jnp.")
} | {"float": DType.FLOAT.short, "double": DType.DOUBLE.short, "half": DType.HALF.short}
_ITEM = re.compile(r"[\w.+-]+")
_FLOAT = re.compile(r"[-+]?(\d+\.\d*|\.\d+|\d+(\.\d*)?e[-+]?\d+)")


class Hit(NamedTuple):
    name: str
    op: str
    function: str | None = None
    """The function whose body holds it; None in the graph that was searched."""


def search(graph: Graph, query: str) -> list[Hit]:
    """Nodes that match every word of the query, whatever its case; the best come first.

    A word is part of a name or an op, `op:Type`, `attribute=value` (the value may be partial or
    empty, and spelled as in Python, a GraphDef or the text form) or `/a regular expression/`,
    which is tried on names and ops.
    """
    words = _WORD.findall(query)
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
        attribute, _, value = map(str.strip, word.partition("="))
        pattern = _value_pattern(value)
        return lambda node: any(
            pattern.search(_squeezed(text)) for text in dialect.fields(node, attribute)
        )
    part = re.sub(r"^[\^%]|:\d+$", "", word)  # As pasted from a node's operands.
    return lambda node: part in node.name.casefold() or part in node.op.casefold()


def _value_pattern(value: str) -> re.Pattern[str]:
    """Finds the value as it was typed, or as the text form prints it."""
    typed = _squeezed(value)
    if typed in _TYPES:  # A whole name, or `f16` would find `bf16`.
        return re.compile(rf"(?<!\w)({re.escape(typed)}|{_TYPES[typed]})(?!\w)")
    listed = re.sub(r"\(([^()]*?),?\)", r"[\1]", typed)  # A Python tuple.
    printed = _ITEM.sub(lambda item: _printed(item[0]), listed)
    spellings = (typed, printed, printed.replace("-1", "?") if "[" in printed else printed)
    return re.compile("|".join(map(re.escape, spellings)))


def _printed(item: str) -> str:
    if _FLOAT.fullmatch(item):
        return format_attr(float(item))
    return "?" if item == "none" else _TYPES.get(item, item)


def _squeezed(text: str) -> str:
    return re.sub(r"""[\s"']""", "", text.casefold())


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
