"""Small pieces of the sentences that users read."""

import difflib
import itertools
from collections.abc import Iterable, Sequence

_MOST_COMPARED = 20_000


def counted(count: int, noun: str) -> str:
    """`1 step`, `2 steps`."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def joined(items: Sequence[str], joint: str = "and") -> str:
    """`a`, `a and b`, `a, b and c`."""
    return f" {joint} ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def listed(names: Iterable[str]) -> str:
    """`'a'`, `'a' and 'b'`, `'a', 'b' and 'c'`."""
    return joined([f"'{name}'" for name in names])


def some(names: Sequence[str], most: int = 5) -> str:
    """As `listed`, but a long list ends in `and 7 more`."""
    rest = [f"{len(names) - most:,} more"] if len(names) > most else []
    return joined([*(f"'{name}'" for name in names[:most]), *rest])


def did_you_mean(name: str, known: Iterable[str], most: int = 1) -> str:
    """`Did you mean 'MatMul'?`, whatever the case; empty if no name is near."""
    by_folded = {each.casefold(): each for each in itertools.islice(known, _MOST_COMPARED)}
    near = difflib.get_close_matches(name.casefold(), by_folded, most, cutoff=0.65)
    choices = joined([f"'{by_folded[each]}'" for each in near], "or")
    return f"Did you mean {choices}?" if near else ""


def route(names: Sequence[str], first: int, last: int) -> str:
    """`a → b → … → z`: a long path keeps only its `first` and `last` names."""
    is_short = len(names) <= first + last + 1
    return " → ".join(names if is_short else (*names[:first], "…", *names[-last:]))


def format_seconds(seconds: float) -> str:
    """`1.25 s` or `3.42 ms`."""
    if seconds >= 0.9995:
        return f"{seconds:,.2f} s"
    return f"{seconds * 1e3:.3g} ms"
