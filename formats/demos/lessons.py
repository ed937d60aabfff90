"""Guided lessons, stored as TOML beside a graph. `docs/teaching.md` describes the format."""

import string
import tomllib
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from ...graph import JitscopeError
from ...graph.wording import listed

T = TypeVar("T")

FIGURES = ("compilations", "fallbacks", "steps")
"""What an answer may quote from its run, as `$compilations`."""


@dataclass(frozen=True)
class LessonStep:
    """What to look at. A field left out has its default, and not the previous step's value."""

    text: str
    graph: str = ""
    """Another file or dump in the demo's folder, to show in place of the demo's own."""
    stage: str = "loaded"
    mode: str = "diff"
    overlay: str = ""
    select: str = ""
    highlight: list[str] = field(default_factory=list)
    function: str = ""
    tab: str = ""
    """The tab in front: by default Node, since the verdict would give answers away."""
    workload_step: int = 0
    pipeline: str = ""
    policy: str = ""
    settings: dict[str, object] = field(default_factory=dict)
    question: str = ""
    """Asks for the number of compilations after `stage`, which a run then measures."""
    answer: str = ""

    def answer_with(self, figures: Mapping[str, int]) -> str:
        return string.Template(self.answer).substitute(figures)


def read_lesson(path: Path) -> tuple[LessonStep, ...]:
    tables = read_toml(path).get("step")
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise JitscopeError(f"{path.name} has no steps. Start each with [[step]].")
    steps = []
    for number, table in enumerate(tables, start=1):
        where = f"{path.name}, step {number}"
        step = from_table(LessonStep, table, where)
        answer = string.Template(step.answer)
        if not answer.is_valid() or not set(answer.get_identifiers()) <= set(FIGURES):
            figures = listed(f"${name}" for name in FIGURES)
            raise JitscopeError(f"{where}: an answer can quote only {figures}. Write $$ for $.")
        steps.append(step)
    return tuple(steps)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise JitscopeError(f"Cannot read {path.name} as TOML in UTF-8: {error}.") from None


def from_table(kind: type[T], table: Mapping[str, Any], where: str) -> T:
    """A dataclass from a table whose keys are its fields."""
    types = typing.get_type_hints(kind)
    for key, value in table.items():
        if key not in types:
            raise JitscopeError(f"{where}: '{key}' is not a key. The keys are {listed(types)}.")
        expected = typing.get_origin(types[key]) or types[key]
        items = value if isinstance(value, list) else ()
        if not isinstance(value, expected) or not all(isinstance(item, str) for item in items):
            raise JitscopeError(f"{where}: '{key}' must be {_KINDS[expected]}.")
    try:
        return kind(**table)
    except TypeError as error:
        raise JitscopeError(f"{where} lacks {str(error).rpartition(': ')[2]}. Add it.") from None


_KINDS = {str: "text in quotes", int: "a whole number", list: "a list of texts", dict: "a table"}
