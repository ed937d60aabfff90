"""Small pieces of the sentences that users read."""

from collections.abc import Iterable, Sequence


def counted(count: int, noun: str) -> str:
    """`1 step`, `2 steps`."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def joined(items: Sequence[str], joint: str = "and") -> str:
    """`a`, `a and b`, `a, b and c`."""
    return f" {joint} ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def listed(names: Iterable[str]) -> str:
    """`'a'`, `'a' and 'b'`, `'a', 'b' and 'c'`."""
    return joined([f"'{name}'" for name in names])


def route(names: Sequence[str], first: int, last: int) -> str:
    """`a → b → … → z`: a long path keeps only its `first` and `last` names."""
    is_short = len(names) <= first + last + 1
    return " → ".join(names if is_short else (*names[:first], "…", *names[-last:]))


def format_seconds(seconds: float) -> str:
    """`1.25 s` or `3.42 ms`."""
    if seconds >= 0.9995:
        return f"{seconds:,.2f} s"
    return f"{seconds * 1e3:.3g} ms"
