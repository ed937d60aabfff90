"""The analyses' and passes' results in the form in which TensorFlow's are recorded."""

import json
import lzma

from jitscope.passes import PassChoice, make_plan, run_graph_passes

RECORDED_AS = {
    "cluster": "1_clustered",
    "increase-dynamism": "2_increase_dynamism",
    "decluster": "3_declustered",
}


def three_passes(graph, **options):
    settings = {f"cluster.{name}": value for name, value in options.items()}
    plan = make_plan(PassChoice(passes=tuple(RECORDED_AS), settings=settings))
    return {
        RECORDED_AS[stage.name]: {
            "clusters": {name: sorted(nodes) for name, nodes in stage.after.clusters.items()},
            "added": sorted(stage.added),
            "removed": sorted(stage.removed),
        }
        for stage in run_graph_passes(graph, plan)
    }


def read_answers(path):
    """What `answer_options.py` has recorded: by graph, and then by the title of the settings."""
    return json.loads(lzma.decompress(path.read_bytes()))


def passes_as_asked(graph, answer):
    asking = (graph[name].replace(device="/device:CPU:0") for name in answer["on_cpu"])
    return three_passes(graph.edited(asking), **answer["settings"])
