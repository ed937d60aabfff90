"""What recompiles and why, with advice, and the plan that fixes it."""

from .export import exported, save, split_for_step
from .planner import plan_passes, plan_with_notes
from .proof import Difference, Measurement, Proof, compare, prove
from .stages import all_stages, final_graph, with_xla_stages
from .verdict.explaining import explain
from .verdict.findings import Advice, Finding, Verdict

__all__ = [
    "Advice",
    "Difference",
    "Finding",
    "Measurement",
    "Proof",
    "Verdict",
    "all_stages",
    "compare",
    "explain",
    "exported",
    "final_graph",
    "plan_passes",
    "plan_with_notes",
    "prove",
    "save",
    "split_for_step",
    "with_xla_stages",
]
