"""What a pipeline's rewrites have done to the verdict."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from .findings import Finding, Verdict


@dataclass(frozen=True)
class Gain:
    compilations: Mapping[str, int]
    """By caption: before the rewrites, then after them."""
    cured: tuple[Finding, ...]

    @staticmethod
    def between(before: Verdict | None, after: Verdict) -> Gain | None:
        """None unless the rewrites save compilations."""
        earlier, later = before.compilations if before else None, after.compilations
        if before is None or earlier is None or later is None or earlier <= later:
            return None
        remaining = {(finding.kind, finding.inputs) for finding in after.findings}
        cured = tuple(f for f in before.findings if (f.kind, f.inputs) not in remaining)
        return Gain({"before the rewrites": earlier, "after the rewrites": later}, cured)
