"""The part of a plan against which its rewrites are judged."""

from .plan import Plan
from .registry import CLUSTERING


def before_rewrites(plan: Plan) -> Plan | None:
    """The plan cut off once the clusters are formed; None if nothing follows that."""
    ends = [count for count, name in enumerate(plan.names, start=1) if name in CLUSTERING]
    if not ends:
        return None
    cut = plan.first(ends[0]).without_extras()
    is_whole = (cut.names, cut.compile_time_passes) == (plan.names, plan.compile_time_passes)
    return None if is_whole else cut
