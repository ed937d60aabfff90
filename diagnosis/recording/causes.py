"""Gathers the compilations that share a cause."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from ...formats.recording import Occurrence
from ...graph.node import SourceLine
from .blame import Explained
from .changes import ArgumentChange


@dataclass
class SharedCause:
    """What has been gathered for one finding."""

    reason: str
    history: Sequence[Occurrence]
    """All of the function's misses, the first ones too."""
    items: dict[Explained, None] = field(default_factory=dict)
    changes: dict[str, ArgumentChange] = field(default_factory=dict)

    @property
    def function(self) -> str:
        return self.history[0].function.name

    @property
    def is_jax(self) -> bool:
        return self.history[0].function.framework == "JAX"


def shared_causes(explained: Sequence[Explained]) -> Iterator[SharedCause]:
    families: dict[Hashable, list[Explained]] = defaultdict(list)
    first_lines: dict[Hashable, SourceLine | None] = {}
    for item in explained:
        seen, function = item.occurrence, item.occurrence.function
        line = first_lines.setdefault((seen.process, function.id), seen.place)
        if item.reason != "eager":
            families[
                function.name, function.defined, seen.place if function.is_eager else line
            ].append(item)
    for family in families.values():
        yield from _of_function(family)
    yield from _of_eager_ops([item for item in explained if item.reason == "eager"])


def _of_function(family: Sequence[Explained]) -> Iterable[SharedCause]:
    history = [item.occurrence for item in family]
    causes: dict[Hashable, SharedCause] = {}
    courses: dict[Hashable, Hashable] = {}

    def cause(key: Hashable, reason: str, item: Explained) -> SharedCause:
        found = causes.setdefault(key, SharedCause(reason, history))
        found.items[item] = None
        return found

    for item in family:
        if item.reason in ("new-function", "constant", "data"):
            cause(item.reason, item.reason, item)
        for change in item.changes if item.reason in ("arguments", "data") else ():
            what = change.name, change.aspect, change.axis
            if what not in courses:
                courses[what] = _course(change, values_of(change, history))
            cause(courses[what], change.aspect, item).changes.setdefault(change.name, change)
    return causes.values()


def values_of(change: ArgumentChange, history: Sequence[Occurrence]) -> list[object]:
    """What the changing part was in each of the function's misses."""
    found = (next((a for a in item.arguments if a.name == change.name), None) for item in history)
    return list(map(change.of, found))


def _course(change: ArgumentChange, values: Sequence[object]) -> Hashable:
    """The same for changes with one cause. Sizes such as n, n + 1 and 2n keep in step."""
    sizes = [value for value in values if isinstance(value, int)]
    if change.aspect == "size" and len(sizes) == len(values) and len(set(sizes)) > 2:
        unit = next(size - sizes[0] for size in sizes if size != sizes[0])
        return "size", tuple(Fraction(size - sizes[0], unit) for size in sizes)
    return change.aspect, tuple(values)


def _of_eager_ops(items: Sequence[Explained]) -> Iterator[SharedCause]:
    """Lines that meet mostly the same sizes have one cause."""
    by_line: dict[Hashable, list[Explained]] = defaultdict(list)
    for item in items:
        by_line[item.occurrence.place].append(item)
    groups: list[tuple[set[object], list[Explained]]] = []
    for line in by_line.values():
        sizes = {size for item in line for change in item.changes for size in change.move}
        shared = (group for known, group in groups if 2 * len(known & sizes) > len(known | sizes))
        if group := next(shared, None):
            group += line
        else:
            groups.append((sizes, line))
    for _, group in groups:
        yield SharedCause("eager", [item.occurrence for item in group], dict.fromkeys(group))
