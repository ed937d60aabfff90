"""What recompiles and why, with advice, and the plan that fixes it."""

from .export import exported
from .findings import Advice, Finding, Verdict
from .planner import plan_fix, plan_passes
from .proof import Difference, Measurement, Proof, compare, prove

__all__ = [
    "Advice",
    "Difference",
    "Finding",
    "Measurement",
    "Proof",
    "Verdict",
    "compare",
    "exported",
    "plan_fix",
    "plan_passes",
    "prove",
]
