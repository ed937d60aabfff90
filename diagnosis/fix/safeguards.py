"""Adds to a plan the passes that only some graphs need."""

from ...graph import Graph
from ...graph.attributes import MUST_COMPILE
from ...passes import Plan
from ...passes.fix.keep_checks import has_unchecked_ops
from ...passes.fix.keep_inputs import OPTIONAL_INPUT
from ...passes.registry import CLUSTERING
from ...passes.rewriting.inlining import plain_calls


def with_safeguards(graph: Graph, plan: Plan) -> Plan:
    """The plan, able to keep optional inputs and checks, and to enter compiled calls."""
    bodies, names = graph.all_bodies(), plan.names
    clustered = next(count for count, name in enumerate(names, start=1) if name in CLUSTERING)
    is_fix, is_automatic = "bound-shapes" in names, "cluster" in names
    moves_slices = "increase-dynamism" in names and any(b.nodes_with_op("Slice") for b in bodies)
    if is_automatic and (moves_slices or has_unchecked_ops(graph)):
        plan = plan.with_pass("keep-checks", names.index("bound-shapes") if is_fix else len(names))
    if graph.nodes_with_op(OPTIONAL_INPUT):
        plan = plan.with_pass("keep-inputs", clustered)
    calls = (body[name] for body in bodies for name in plain_calls(body))
    if is_fix and any(call.attrs.get(MUST_COMPILE) or not is_automatic for call in calls):
        plan = plan.with_pass("inline-calls", clustered)
    return plan
