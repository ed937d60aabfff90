"""Runs an export beside its original, on the workload and on sizes that it never held."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from ...graph import Graph, Program
from ...graph.wording import counted, listed
from ..export import encapsulated
from .probes import probes
from .reference import Arrays, Difference, Reference, run_steps

_SHOWN = 3


@dataclass(frozen=True)
class Verification:
    difference: Difference
    steps: int
    probes: int
    """How many unseen sizes were tried."""
    refused: int
    """How many of those the original refuses, so that the fix had to refuse them too."""

    def __str__(self) -> str:
        if differing := self.difference.differing:
            more = f" and {len(differing) - _SHOWN} more" if differing[_SHOWN:] else ""
            return f"The fix differs from the original in {listed(differing[:_SHOWN])}{more}."
        refused = f", {self.refused} of which both refuse" if self.refused else ""
        unseen = f" and on {counted(self.probes, 'unseen size')}{refused}" if self.probes else ""
        return f"The outputs agree on the workload's {counted(self.steps, 'step')}{unseen}."


def verify(
    program: Program, export: Graph, unseen: Mapping[str, Arrays] | None = None
) -> tuple[Verification, Reference]:
    """Compiles nothing. Raises if the original cannot be run on its own workload.

    `unseen` are the steps to try after the workload's, if not those of `probes`.
    """
    unseen = probes(program) if unseen is None else unseen
    reference = Reference(program, unseen)
    found = run_steps(program.replace(graph=encapsulated(export)), reference.steps)
    refused, failed = reference.outcome.refusals, found.refusals
    faults = (
        *(f"{step}, on which it fails: {failed[step]}" for step in failed if step not in refused),
        *(f"{step}, which the original refuses" for step in refused if step not in failed),
    )
    difference = reference.judge(found.outputs | found.variables)
    difference += Difference(math.inf if faults else 0.0, faults)
    return Verification(difference, len(program.workload), len(unseen), len(refused)), reference
