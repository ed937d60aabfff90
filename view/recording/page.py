"""Fills the templates of a recording, which escape everything."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from ...diagnosis.recording import Explained, ProgramVerdict
from ...diagnosis.recording.summary import title_of
from ...diagnosis.verdict.findings import KIND_TITLES
from ...formats.recording import Recording
from ...formats.source_code import code_around
from ..templates import templates_in

_MOST_ITEMS = 40
_MOST_ROWS = 400
_MOST_MARKS = 3000
_MOST_LANES = 12
_REASONS = {
    "first": "First",
    "arguments": "Its arguments differ",
    "constant": "A constant argument differs",
    "data": "A size that data sets differs",
    "new-function": "A new copy of the function",
    "eager": "An op by itself, again",
    "?": "No difference was seen",
}


class _Lane(NamedTuple):
    title: str
    marks: Sequence[tuple[int, Explained]]
    """Each with its number among all."""


def render_recording(
    recording: Recording, verdict: ProgramVerdict, address: str | None = None, lesson: int = -1
) -> str:
    """`address` is where the page is served. Without one it has no links, and needs no server."""
    graphs = {item.function.id for item in recording.occurrences if item.trace in recording.graphs}
    return _template("page.html").render(
        recording=recording,
        verdict=verdict,
        command=shlex.join(recording.header.command),
        address=address,
        lesson=lesson if address and 0 <= lesson < len(recording.lesson) else None,
        timeline=render_timeline(recording, verdict) if verdict.explained else "",
        numbers={item.occurrence: number for number, item in enumerate(verdict.explained, 1)},
        graphs=graphs if address else (),
        code_around=lambda source: code_around(source, recording.code, from_disk=False),
    )


def render_timeline(recording: Recording, verdict: ProgramVerdict) -> str:
    """The timeline alone, as an SVG file."""
    return _template("timeline.svg").render(recording=recording, lanes=_lanes(verdict))


def _lanes(verdict: ProgramVerdict) -> list[_Lane]:
    """A lane for each of the costliest functions, and one for the rest."""
    titles = list(dict.fromkeys(row.name for row in verdict.functions))
    titles = titles if len(titles) <= _MOST_LANES else titles[: _MOST_LANES - 1]
    marks = defaultdict(list)
    stride = len(verdict.explained) // _MOST_MARKS + 1
    for number, item in list(enumerate(verdict.explained, 1))[::stride]:
        title = title_of(item.occurrence)
        marks[title if title in titles else "others"].append((number, item))
    return [
        _Lane(title, marks[title]) for title in dict.fromkeys([*titles, "others"]) if marks[title]
    ]


def _template(name: str) -> jinja2.Template:
    constants = {"kinds": KIND_TITLES, "reasons": _REASONS, "most": _MOST_ITEMS, "rows": _MOST_ROWS}
    return templates_in(Path(__file__).parent).get_template(name, globals=constants)
