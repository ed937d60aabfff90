"""One finding for each cause, with what it cost and the line to look at."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from ...formats.recording import Recording
from ...graph.node import SourceLine
from ...graph.wording import counted
from ..verdict.findings import Finding
from .blame import Explained
from .causes import SharedCause, shared_causes
from .wording import words_for


@dataclass(frozen=True, kw_only=True)
class ProgramFinding(Finding):
    """One reason why a live program compiles or traces again. Its `inputs` are arguments."""

    function: str
    seconds: float
    """What those compilations and their traces took."""
    axis: int | None = None
    called_at: SourceLine | None = None
    behind: Sequence[Explained] = field(default=(), repr=False, compare=False)

    def as_json(self) -> dict[str, Any]:
        answer = super().as_json() | {"called_at": self.called_at and self.called_at._asdict()}
        return {key: value for key, value in answer.items() if key != "behind"}


def find_causes(recording: Recording, explained: Sequence[Explained]) -> list[ProgramFinding]:
    """The findings, by seconds lost."""
    findings = [_finding(recording, cause) for cause in shared_causes(explained)]
    return sorted(findings, key=lambda finding: (-finding.seconds, -finding.fallbacks))


def _finding(recording: Recording, cause: SharedCause) -> ProgramFinding:
    items = sorted(cause.items, key=lambda item: item.occurrence.time)
    by_line: dict[SourceLine | None, float] = defaultdict(float)
    counts = Counter[str]()
    for item in items:
        by_line[item.occurrence.place] += item.seconds
        counts[item.occurrence.event] += item.occurrence.calls
    line = max(by_line, key=by_line.__getitem__)
    is_eager = items[0].occurrence.function.is_eager
    function = cause.function
    if is_eager and line:
        function = PurePath(line.file).name if line.function == "<module>" else line.function
    words, change = words_for(recording, cause), next(iter(cause.changes.values()), None)
    effects = {
        "compilation": f"{counted(counts['compilation'], 'more compilation')} of `{function}`",
        "trace": f"{counted(counts['trace'], 'more trace')} of `{function}`",
        "fallback": f"{counted(counts['fallback'], 'call')} in `{function}` to run without XLA",
    }
    if is_eager:
        effects["compilation"] = (
            f"{counted(counts['compilation'], 'more compilation')} in `{function}`"
        )
    caused = " and ".join(text for event, text in effects.items() if counts[event])
    return ProgramFinding(
        words.kind,
        f"{words.subject}, which caused {caused}. {words.detail}".strip(),
        tuple(words.inputs or cause.changes),
        words.node.name if words.node else "",
        (),
        words.advice,
        compilations=counts["compilation"],
        fallbacks=counts["fallback"],
        source=(words.node.origin.source if words.node else None) or line,
        function=function,
        seconds=sum(item.seconds for item in items),
        axis=change.axis if change and change.aspect == "size" else None,
        called_at=line,
        traces=counts["trace"],
        behind=items,
    )
