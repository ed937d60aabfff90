"""What `jitscope passes -o` does: export, prove, and write only what was not disproved."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..diagnosis import exported, save, split_for_step
from ..diagnosis.export import export_notes, is_saved_model_path
from ..diagnosis.proof import Verification, verify
from ..formats import Model, Selection
from ..formats.saved_model.writing import servable
from ..graph import Graph, JitscopeError, Program, Workload
from ..passes import Plan
from ..passes.registry import ORIGINALS, REWRITES
from ..passes.xla.space_to_batch import PASS as SPACE_TO_BATCH


@dataclass(frozen=True)
class Export:
    graph: Graph
    notes: list[str] = field(default_factory=list)
    proof: str = ""
    """What was proved, or why nothing was, in words. Empty if the graph is no fix."""
    verification: Verification | None = None

    @property
    def is_wrong(self) -> bool:
        return bool(self.verification and not self.verification.difference.agrees)

    def as_json(self) -> dict[str, Any]:
        found = self.verification
        error = found.difference.max_error if found else math.inf
        return {
            "written": not self.is_wrong,
            "proved": bool(found) and not self.is_wrong,
            "proof": self.proof,
            "max_error": error if math.isfinite(error) else None,
            "differing": list(found.difference.differing) if found else [],
        }


def make_export(
    program: Program, plan: Plan, graph: Graph, step: int, path: Path, prove: bool
) -> Export:
    is_split = SPACE_TO_BATCH in plan.compile_time_passes
    if is_split:
        graph = split_for_step(program, plan, graph, step)
        program = program.replace(workload=Workload(program.workload.steps[step : step + 1]))
    graph = exported(program, graph, plan)
    notes = [] if is_saved_model_path(path) else list(export_notes(program, graph))
    if plan.pipeline not in ORIGINALS and set(REWRITES).isdisjoint(plan.names):
        return Export(graph, notes)
    if not prove or not program.workload.steps:
        why = "there is no workload" if prove else "--no-proof was given"
        return Export(graph, notes, f"Nothing was proved: {why}.")
    try:
        verification, _ = verify(program, graph, {} if is_split else None)
    except JitscopeError as error:
        return Export(graph, notes, f"Nothing was proved, since the graph cannot be run. {error}")
    return Export(graph, notes, str(verification), verification)


def write_export(export: Export, model: Model, selection: Selection, path: Path) -> None:
    if not export.is_wrong:
        save(servable(export.graph, model, selection), path)
