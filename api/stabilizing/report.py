"""What `stabilize` has done so far."""

import sys
import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...formats import Model
from ...formats.live import is_function
from ...graph import JitscopeError
from ...graph.node import SourceLine
from ...graph.wording import counted
from ...passes import PassChoice
from ...probe.places import calling_place


@dataclass
class Ledger:
    """The counts of one function."""

    name: str
    calls: int = 0
    signatures: set[Hashable] = field(default_factory=set)
    """What the original would have compiled for."""
    compiled: set[Hashable] = field(default_factory=set)
    real_cells: int = 0
    all_cells: int = 0
    verified: int = 0
    is_unverifiable: bool = False
    buckets: dict[str, set[int]] = field(default_factory=dict)
    fallback: str | None = None
    latest: Callable[[], tuple[Model, PassChoice]] | None = None
    """Gives the graph that was last rewritten, and the passes that do so."""

    def fall_back(self, reason: str, line: SourceLine | None = None) -> None:
        """Warns, the first time, that calls go to the original."""
        if self.fallback is not None:
            return
        self.fallback = f"{line}: {reason}" if line else reason
        if line is None:
            place = calling_place(sys._getframe()) or {"file": "<unknown>", "line": 0}
            line = SourceLine(place["file"], place["line"])
        message = f"jitscope.stabilize leaves '{self.name}' as it is. {self.fallback}"
        warnings.warn_explicit(message, UserWarning, line.file, line.line)


class Stabilization:
    """A live view of a stabilized function, or of the steps of a model. Print it for a summary.

    It counts eager calls. Inside another `tf.function`, calls do not pass through Python.
    """

    def __init__(self) -> None:
        self._ledgers: list[Ledger] = []

    def _open(self, name: str) -> Ledger:
        self._ledgers.append(Ledger(name))
        return self._ledgers[-1]

    @property
    def calls(self) -> int:
        return sum(ledger.calls for ledger in self._ledgers)

    @property
    def compilations(self) -> int:
        return sum(len(ledger.compiled) for ledger in self._ledgers)

    @property
    def saved(self) -> int:
        """How many more compilations the original would have made."""
        return sum(len(ledger.signatures) for ledger in self._ledgers) - self.compilations

    @property
    def buckets(self) -> Mapping[str, list[int]]:
        """Those that were used, by size, such as `tokens:1`."""
        pairs = [pair for ledger in self._ledgers for pair in ledger.buckets.items()]
        return {
            name: sorted({n for other, sizes in pairs if other == name for n in sizes})
            for name, _ in pairs
        }

    @property
    def padding(self) -> float:
        """The share of padding in the cells that padded calls computed, from 0 to 1."""
        cells = sum(ledger.all_cells for ledger in self._ledgers)
        return 1 - sum(ledger.real_cells for ledger in self._ledgers) / cells if cells else 0.0

    @property
    def verified(self) -> int:
        """How many calls were compared with the original, and agreed."""
        return sum(ledger.verified for ledger in self._ledgers)

    @property
    def fallback(self) -> str | None:
        """Why calls go to the original, if they have to."""
        return next((ledger.fallback for ledger in self._ledgers if ledger.fallback), None)

    def __repr__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        counts = f"{counted(self.calls, 'call')}, {counted(self.compilations, 'compilation')}"
        yield f"{counts} instead of {self.compilations + self.saved}."
        for name, sizes in self.buckets.items():
            yield f"{name} is padded to {', '.join(map(str, sizes))}."
        if self.buckets:
            yield f"{self.padding:.0%} of the padded calls' work is padding."
        if self.verified:
            yield f"{counted(self.verified, 'call')} agreed with the original."
        if any(ledger.is_unverifiable for ledger in self._ledgers):
            yield "Calls that draw random numbers were not compared with the original."
        if self.fallback:
            yield f"Calls go to the original. {self.fallback}"


def original_of(source: Any) -> Any:
    """The function behind a stabilized one; anything else as it is."""
    is_stable = isinstance(getattr(source, "stabilization", None), Stabilization)
    return source.original if is_stable and is_function(source) else source


def latest_rewrite(source: object) -> tuple[Model, PassChoice] | None:
    """For something stabilized: the graph that it last rewrote, and the passes that do so."""
    report = getattr(source, "stabilization", None)
    if not isinstance(report, Stabilization):
        return None
    if latest := next((ledger.latest for ledger in report._ledgers if ledger.latest), None):
        return latest()
    reason = report.fallback or "No size has varied yet."
    raise JitscopeError(f"stabilize has rewritten nothing. {reason} Give a workload.")
