"""Opens each graph in a folder in jitscope and in TensorFlow, and prints jitscope's share.

    python benchmarks/opening.py --folder PUBLIC --tf-python PYTHON

The folder's `index.json` names the graphs and their formats. Each opening is a fresh process, so
imports count. Where TensorFlow refuses a graph, its cost up to the refusal is taken.
"""

import argparse
import fnmatch
import json
import sys
from pathlib import Path

from beside_tensorflow import CLOCKS, launch

IN_JITSCOPE = """
import json, sys
from jitscope.formats import load
print(json.dumps({"nodes": len(load(sys.argv[1]).graph)}))
"""
IN_TENSORFLOW = """
import json, pathlib, sys
import tensorflow as tf
from google.protobuf import text_format

path, kind, tf1 = pathlib.Path(sys.argv[1]), sys.argv[2], tf.compat.v1
try:
    with tf.Graph().as_default():
        if kind == "SavedModel":
            tf1.saved_model.load(tf1.Session(), ["serve"], str(path))
        elif kind == "MetaGraphDef":
            tf1.train.import_meta_graph(str(path), clear_devices=True)
        elif kind == "GraphDef text":
            tf1.import_graph_def(text_format.Parse(path.read_bytes(), tf1.GraphDef()), name="")
        else:
            tf1.import_graph_def(tf1.GraphDef.FromString(path.read_bytes()), name="")
    print(json.dumps({"refused": False}))
except Exception:
    print(json.dumps({"refused": True}))
"""


def row(name: str, costs: list[float], remark: str = "") -> str:
    ours_s, theirs_s, ours_mb, theirs_mb = costs
    return f"{name:36}{ours_s:8.2f}{theirs_s:8.2f}{ours_mb:8.0f}{theirs_mb:8.0f}  {remark}".rstrip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--folder", type=Path, required=True)
    parser.add_argument("--tf-python", required=True, help="a Python that has TensorFlow")
    parser.add_argument("--only", default="*", help="a glob of names")
    parser.add_argument("--clock", choices=CLOCKS, default="wall")
    args = parser.parse_args()
    index, clock = json.loads((args.folder / "index.json").read_text()), CLOCKS.index(args.clock)
    names = fnmatch.filter(index, args.only) or parser.error(f"no graph matches {args.only}")
    print(f"{'':36}{'s':>8}{'TF s':>8}{'MB':>8}{'TF MB':>8}")
    rows = []
    for name in names:
        path = args.folder / name
        ours = launch([sys.executable, "-c", IN_JITSCOPE, path])
        theirs = launch([args.tf_python, "-c", IN_TENSORFLOW, path, index[name]["format"]])
        rows.append([ours.seconds[clock], theirs.seconds[clock], ours.memory_mb, theirs.memory_mb])
        print(row(name, rows[-1], "TensorFlow refuses it" * theirs.answer["refused"]), flush=True)
    totals = [sum(column) for column in zip(*rows, strict=True)]
    time, memory = totals[0] / totals[1], totals[2] / totals[3]
    print(row("total", totals, f"{time:.2f} of the time, {memory:.2f} of the memory"))


if __name__ == "__main__":
    main()
