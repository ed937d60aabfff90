"""Times cluster, increase-dynamism and decluster beside TensorFlow's C++, and how analyses grow.

    PYTHON benchmarks/make_large.py FOLDER --no-text
    python benchmarks/passes.py FOLDER --tf-python PYTHON

jitscope's time is a whole `jitscope passes` process: start, load, passes and output. TensorFlow's
is only the call that imports the graph and runs its passes.
"""

import argparse
import dataclasses
import gc
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from jitscope.analysis.deadness import deadness
from jitscope.analysis.frames import infer_frames
from jitscope.analysis.must_be_const import must_be_const
from jitscope.analysis.shapes import infer_shapes
from jitscope.formats import load
from jitscope.graph import Graph

BRIDGE = Path(__file__).resolve().parents[1] / "tools" / "tensorflow_bridge"
SIZES = ("10k", "100k")
ANALYSES = {
    "frames": infer_frames,
    "must-be-const": must_be_const,
    "deadness": deadness,
    "shapes": infer_shapes,
}

IN_TENSORFLOW = """
import json, pathlib, sys, time
import reference

clock = time.process_time if sys.argv[2] == "cpu" else time.perf_counter
graph = reference.load_graph(pathlib.Path(sys.argv[1]))
reference.run_passes(reference.GraphDef())  # Builds the bridge and registers XLA's kernels.
start = clock()
stages = reference.run_passes(graph)
seconds = clock() - start
print(json.dumps([seconds, reference.summarise(graph, stages)["3_declustered"]["clusters"]]))
"""

Clusters = set[frozenset[str]]


def cpu_seconds() -> float:
    """Of this process and its finished children."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


CLOCKS = {"wall": time.perf_counter, "cpu": cpu_seconds}


def output_of(*command: str | Path, cwd: Path | None = None) -> str:
    return subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, text=True, check=True).stdout


def in_jitscope(path: Path, clock: str) -> tuple[float, Clusters]:
    jitscope = Path(sys.executable).with_name("jitscope")
    start = CLOCKS[clock]()
    text = output_of(
        jitscope, "passes", path, "--passes", "cluster,increase-dynamism,decluster", "--json"
    )
    seconds = CLOCKS[clock]() - start
    return seconds, set(map(frozenset, json.loads(text)["stages"][-1]["clusters"].values()))


def in_tensorflow(path: Path, clock: str, python: str) -> tuple[float, Clusters]:
    text = output_of(python, "-c", IN_TENSORFLOW, path.resolve(), clock, cwd=BRIDGE)
    seconds, clusters = json.loads(text)
    return seconds, set(map(frozenset, clusters.values()))


def timed(work: Callable[[Graph], object], graph: Graph, clock: str) -> float:
    """On a new `Graph` object, so nothing is cached."""
    fresh = dataclasses.replace(graph)
    gc.collect()
    start = CLOCKS[clock]()
    work(fresh)
    return CLOCKS[clock]() - start


def compare_with_tensorflow(args: argparse.Namespace) -> bool:
    holds = True
    for size in args.sizes:
        path = args.folder / f"{size}.pb"
        ours, our_clusters = in_jitscope(path, args.clock)
        theirs, their_clusters = in_tensorflow(path, args.clock, args.tf_python)
        same = our_clusters == their_clusters
        print(
            f"passes, {size}: {ours:.2f} s against {theirs:.2f} s, {ours / theirs:.2f}× "
            f"with {'the same' if same else 'DIFFERENT'} clusters",
            flush=True,
        )
        holds &= same
    return holds


def measure_growth(args: argparse.Namespace) -> None:
    graphs = [load(args.folder / f"{size}.pb").graph for size in SIZES]
    gc.freeze()
    paths = dict(zip(map(len, graphs), (args.folder / f"{size}.pb" for size in SIZES), strict=True))
    for name, work in {"loading": lambda graph: load(paths[len(graph)]), **ANALYSES}.items():
        turns = [[timed(work, graph, args.clock) for graph in graphs] for _ in range(args.rounds)]
        small, large = map(statistics.median, zip(*turns, strict=True))
        print(f"{name}: {small:.3f} s at 10k, {large:.3f} s at 100k, {large / small:.1f}×")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="holds 10k.pb and 100k.pb")
    parser.add_argument("--tf-python", default=os.environ.get("JITSCOPE_TF_PYTHON"))
    parser.add_argument("--sizes", nargs="*", choices=SIZES, default=list(SIZES))
    parser.add_argument("--rounds", type=int, default=7, help="of each analysis; 0 skips them")
    parser.add_argument("--clock", choices=CLOCKS, default="wall", help="cpu suits a busy machine")
    args = parser.parse_args()
    if args.sizes and not args.tf_python:
        parser.error("give --tf-python, a Python that has tensorflow-cpu")
    if not compare_with_tensorflow(args):
        sys.exit("The clusters differ.")
    if args.rounds:
        measure_growth(args)


if __name__ == "__main__":
    main()
