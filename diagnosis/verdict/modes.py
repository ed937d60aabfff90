"""What a verdict takes for granted about how TensorFlow is set up."""

from ...graph import Graph
from ...graph.attributes import MUST_COMPILE
from ...graph.facts import V1_CONTROL_FLOW_OPS
from ...graph.functions import is_call, runs_functions
from ...passes import Plan
from ...passes.tensorflow.prune import without_unneeded

_MODES = {
    "bound-shapes": "This is for the fixed graph.",
    "cluster-all": "This assumes jit_compile=True.",
    "cluster": "This assumes that auto-clustering is on.",
    "cluster-marked": "This assumes no flags, so that only jit_compile=True compiles.",
}
_WATCH = "`jitscope watch` counts in the real program."


def assumed_mode(plan: Plan) -> str:
    return next((text for name, text in _MODES.items() if name in plan.names), "")


def grappler_caveats(graph: Graph, plan: Plan) -> list[str]:
    """Grappler moves auto-clustering's borders in loops and calls. A fix brings its clusters."""
    if "cluster" not in plan.names or "bound-shapes" in plan.names:
        return []
    graph = without_unneeded(graph)
    nodes = [node for node in graph if not node.get(MUST_COMPILE)]
    if call := next((n for n in nodes if is_call(graph, n) and n.get("config_proto")), None):
        return [
            f"The call '{call.name}' carries its own config_proto, which can turn Grappler on "
            f"inside it. jitscope does not follow Grappler, so the counts may differ. {_WATCH}"
        ]
    if any(node.op in V1_CONTROL_FLOW_OPS or runs_functions(graph, node) for node in nodes):
        return [
            "This graph has loops, conditionals or calls, which Grappler rewrites by default and "
            f"jitscope does not, so the counts may differ. {_WATCH}"
        ]
    return []
