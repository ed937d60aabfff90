"""Records what TensorFlow's analyses and passes do to many graphs, in one process.

    python answer_passes.py OUTDIR [--seeds FIRST LAST] [GRAPH.pb ...]

Each graph gets NAME.pb and NAME.json in OUTDIR. Where it has fetches (GRAPH.pb=out:0,other:0),
NAME.session.pbtxt is the graph that a real session is about to cut its clusters out of.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path

# TensorFlow reads these as it is imported.
DUMPS = tempfile.TemporaryDirectory()
os.environ |= {
    "TF_DUMP_GRAPH_PREFIX": DUMPS.name,
    "TF_CPP_VMODULE": "encapsulate_subgraphs_pass=1",
    "TF_XLA_FLAGS": "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit",
}

import reference  # noqa: E402
import tensorflow.compat.v1 as tf  # noqa: E402
from random_graphs import random_graph  # noqa: E402
from tensorflow.core.protobuf.config_pb2 import CallableOptions  # noqa: E402


def session_graph(graph, fetches):
    """Prepares a call with Grappler off, without running it, and reads the graph that it dumps."""
    config = tf.ConfigProto(allow_soft_placement=True)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    feeds = sorted(f"{node.name}:0" for node in graph.node if node.op == "Placeholder")
    for stale in Path(DUMPS.name).iterdir():
        stale.unlink()
    with tf.Graph().as_default():
        tf.import_graph_def(graph, name="")
        with tf.Session(config=config) as session:
            session._make_callable_from_options(CallableOptions(feed=feeds, fetch=sorted(fetches)))
    dumps = Path(DUMPS.name).glob("encapsulate_subgraphs_before*")
    return next(text for text in map(Path.read_text, dumps) if '"_retval_' in text)


def record(folder, name, graph, fetches):
    answer = {"facts": reference.facts(graph), "fetches": fetches}
    try:
        answer["passes"] = reference.summarise(graph, reference.run_passes(graph))
    except reference.Rejected as error:
        answer["error"] = str(error)
    (folder / f"{name}.pb").write_bytes(graph.SerializeToString())
    (folder / f"{name}.json").write_text(json.dumps(answer))
    if fetches and "error" not in answer:
        (folder / f"{name}.session.pbtxt").write_text(session_graph(graph, fetches))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("graphs", nargs="*")
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 0))
    args = parser.parse_intermixed_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    tf.disable_eager_execution()
    for spec in args.graphs:
        source, _, fetches = spec.partition("=")
        path = Path(source)
        name = path.parent.name if path.stem == "graph" else path.stem
        record(args.folder, name, reference.load_graph(path), fetches.split(",") if fetches else [])
    for seed in range(*args.seeds):
        try:
            graph, fetches = random_graph(seed)
        except (ValueError, TypeError):  # TensorFlow found shapes or frames that do not fit.
            continue
        record(args.folder, f"seed_{seed}", graph, fetches)


if __name__ == "__main__":
    main()
