"""The passes and their pipelines."""

from .base import Decision, Fold, Kind, Pass, PassResult, Stage
from .plan import PassChoice, Plan, make_plan, recorded_stages, run_graph_passes, run_pass

__all__ = [
    "Decision",
    "Fold",
    "Kind",
    "Pass",
    "PassChoice",
    "PassResult",
    "Plan",
    "Stage",
    "make_plan",
    "recorded_stages",
    "run_graph_passes",
    "run_pass",
]
