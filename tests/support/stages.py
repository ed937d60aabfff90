"""The analyses' and passes' results in the form in which TensorFlow's are recorded."""

from jitscope.passes import PassChoice, make_plan, run_graph_passes

RECORDED_AS = {
    "cluster": "1_clustered",
    "increase-dynamism": "2_increase_dynamism",
    "decluster": "3_declustered",
}


def three_passes(graph):
    plan = make_plan(PassChoice(passes=tuple(RECORDED_AS)))
    return {
        RECORDED_AS[stage.name]: {
            "clusters": {name: sorted(nodes) for name, nodes in stage.after.clusters.items()},
            "added": sorted(stage.added),
            "removed": sorted(stage.removed),
        }
        for stage in run_graph_passes(graph, plan)
    }
