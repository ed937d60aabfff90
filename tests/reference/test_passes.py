"""The analyses and passes against TensorFlow's own, on the corpus and on random graphs."""

import json
import re

import pytest

from jitscope.analysis.report import analyze
from jitscope.formats import load
from jitscope.graph import TensorRef
from jitscope.passes import PassChoice, make_plan, run_graph_passes
from support.corpus import ROOT, cases
from support.stages import three_passes
from support.tensorflow import BRIDGE, tensorflow_python

pytestmark = pytest.mark.reference

SEEDS = range(100)
GENERATED = ["1k", *(f"seed_{seed}" for seed in SEEDS)]
RUNNABLE = [case for case in cases() if case.info["tf_compilations"] is not None]


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers")
    graphs = [f"{case.path}={','.join(case.info['fetches'])}" for case in RUNNABLE]
    built = tmp_path_factory.mktemp("large")
    tensorflow_python(ROOT / "benchmarks" / "make_large.py", built, "--sizes", "1k", "--no-text")
    graphs.append(f"{built / '1k.pb'}=out:0")
    tensorflow_python(
        BRIDGE / "answer_passes.py", folder, *graphs, "--seeds", SEEDS.start, SEEDS.stop
    )
    return folder


def recorded(folder, name):
    if not (folder / f"{name}.json").exists():
        pytest.skip("TensorFlow could not build this random graph")
    return load(folder / f"{name}.pb").graph, json.loads((folder / f"{name}.json").read_text())


def outline(graph):
    """The clusters and the host's nodes, without the running numbers in generated names."""

    def plain(names):
        return sorted(re.sub(r"/(clone)?_\d+", "", name) for name in names)

    edges = ("Placeholder", "_Arg", "_Retval")
    host = [node.name for node in graph if not node.cluster and node.op not in edges]
    return sorted(map(plain, graph.clusters.values())), plain(host)


@pytest.mark.parametrize("name", GENERATED)
def test_a_generated_graph_has_tensorflows_frames_constants_and_clusters(answers, name):
    graph, answer = recorded(answers, name)
    assert analyze(graph).as_json().items() >= answer["facts"].items()
    assert three_passes(graph) == answer["passes"]


@pytest.mark.parametrize("name", [*map(str, RUNNABLE), *GENERATED])
def test_the_pipeline_gives_the_clusters_of_a_real_session(answers, name):
    graph, answer = recorded(answers, name)
    fetched = graph.replace(outputs=tuple(map(TensorRef.parse, answer["fetches"])))
    *_, last = run_graph_passes(fetched, make_plan(PassChoice()))
    assert outline(last.after) == outline(load(answers / f"{name}.session.pbtxt").graph)


def test_only_a_few_random_graphs_are_skipped(answers):
    missing = {path.stem for path in answers.glob("*.json")} ^ {*map(str, RUNNABLE), *GENERATED}
    assert len(missing) <= len(SEEDS) / 5 and all(name.startswith("seed_") for name in missing)
