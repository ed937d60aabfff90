"""Records how TensorFlow clusters graphs for a GPU, and under each of its flags.

    python answer_options.py ANSWERS.json.xz [--seeds FIRST LAST] [GRAPH.pb ...]

A random graph is written beside the answers. With `tensorflow-cpu`, the GPU's answers are left out;
reference.py says how to get them. tests/data/clustering.json.xz holds those of the corpus.
"""

import argparse
import contextlib
import itertools
import json
import lzma
import zlib
from pathlib import Path

import reference
import tensorflow.compat.v1 as tf
from random_graphs import random_graph

GPU = {"target": "gpu"}
SETTINGS = {
    "gpu": GPU,
    "gpu, partly on the cpu": GPU,
    "gpu, small and fusible": GPU | {"max_cluster_size": 9, "ops_to_cluster": "FUSIBLE"},
    "min": {"min_cluster_size": 12},
    "max": {"max_cluster_size": 6, "min_cluster_size": 2},
    "fusible": {"ops_to_cluster": "FUSIBLE"},
    "listed": {"ops_to_cluster": "PW,RED,MatMul,StatelessWhile,While"},
    "excluded": {"cluster_exclude_ops": "Where"},
}


def answer(graph, title, settings):
    """About a third of the nodes ask for the CPU, if the title says so."""
    asking = type(graph).FromString(graph.SerializeToString())
    on_cpu = []
    for node in asking.node if "cpu" in title else ():
        if zlib.crc32(node.name.encode()) % 3 == 0:
            node.device = "/device:CPU:0"
            on_cpu.append(node.name)
    passes = reference.summarise(asking, reference.run_passes(asking, **settings))
    return {"settings": settings, "on_cpu": on_cpu, "passes": passes}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("answers", type=Path)
    parser.add_argument("graphs", nargs="*", type=Path)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 0))
    args = parser.parse_intermixed_args()
    tf.disable_eager_execution()
    graphs = {
        path.parent.name if path.stem == "graph" else path.stem: reference.load_graph(path)
        for path in args.graphs
    }
    for seed in range(*args.seeds):
        try:
            graphs[f"seed_{seed}"] = graph = random_graph(seed)[0]
        except (ValueError, TypeError):  # TensorFlow found shapes or frames that do not fit.
            continue
        args.answers.with_name(f"seed_{seed}.pb").write_bytes(graph.SerializeToString())
    answers = {name: {} for name in graphs}
    for (name, graph), (title, settings) in itertools.product(graphs.items(), SETTINGS.items()):
        # Left out: a GPU with `tensorflow-cpu`, and an op that the placer finds no kernel for.
        with contextlib.suppress(reference.Rejected):
            answers[name][title] = answer(graph, title, settings)
    args.answers.write_bytes(lzma.compress(json.dumps(answers).encode()))


if __name__ == "__main__":
    main()
