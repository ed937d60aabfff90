"""Times originals and their fixes in TensorFlow, cold, and measures what exporting costs.

    python benchmarks/exports.py --tf-python PYTHON [--cases 'model_*'] [--repeats 3]
    python benchmarks/exports.py --tf-python PYTHON --model FOLDER --feeds FEEDS.npz

Each run is a fresh process with Grappler on, and its time is one round of the workload, compiling
included. A corpus graph is auto-clustered, and compiles every signature. A `--model`, such as the
one from `make_minilm.py`, has `jit_compile=True` and gets no flag. Nor does any fix.
The two sides take turns, and each figure is the median of its runs.
"""

import argparse
import os
import runpy
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from beside_tensorflow import BRIDGE, CORPUS, graph_file, info, launch

JITSCOPE = Path(sys.executable).with_name("jitscope")


class Cold(NamedTuple):
    compilations: float
    seconds: float


def in_tensorflow(python, graph, feeds, settings, fetches):
    bridge = runpy.run_path(str(BRIDGE))
    command = [python, BRIDGE, graph, feeds, *fetches, "--settings", settings, "--child"]
    done = launch(command, bridge["environment"](settings))
    return Cold(len(bridge["COMPILED"].findall(done.log)), done.answer["seconds"])


def both_sides(args, graph, fixed, feeds, settings, fetches=()):
    """Writes the fix, and gives that process, the original's figures and the fix's."""
    flags = ["--feeds", feeds, *fetches, "--pipeline", "fix", "--json"]
    exporting = launch([JITSCOPE, "passes", graph, *flags, "-o", fixed])
    turns = [
        [
            in_tensorflow(args.tf_python, path, feeds, how, fetches)
            for path, how in ((graph, settings), (fixed, "plain"))
        ]
        for _ in range(args.repeats)
    ]
    sides = (zip(*runs, strict=True) for runs in zip(*turns, strict=True))
    return exporting, *(Cold(*map(statistics.median, side)) for side in sides)


def show(name, before, after):
    counts = f"{before.compilations:4.0f} to {after.compilations:3.0f} compilations"
    times = f"{before.seconds:6.2f} to {after.seconds:5.2f} s"
    print(f"{name:<30} {counts}  {times}  {after.seconds / before.seconds:5.2f}", flush=True)


def corpus(args, scratch):
    found = {path.parent for glob in args.cases for path in CORPUS.glob(f"{glob}/case.json")}
    rows = []
    for case in (case for case in sorted(found) if info(case)["tf_compilations"]):
        files = graph_file(case), scratch / "fixed.pb", case / "feeds.npz"
        fetches = [f"--fetch={fetch}" for fetch in info(case)["fetches"]]
        rows.append(both_sides(args, *files, "auto-jit", fetches)[1:])
        show(case.name, *rows[-1])
    sides = (zip(*side, strict=True) for side in zip(*rows, strict=True))
    show("total", *(Cold(*map(sum, side)) for side in sides))


def model(args, scratch):
    exporting, before, after = both_sides(args, args.model, scratch / "fixed", args.feeds, "plain")
    show("serving", before, after)
    command = [JITSCOPE, "explain", args.model, "--feeds", args.feeds, "--json"]
    seconds = statistics.median(launch(command).seconds[0] for _ in range(args.repeats))
    print(f"explain: {seconds:.2f} s, {seconds / before.seconds:.3f} of serving")
    size = sum(path.stat().st_size for path in args.model.rglob("*") if path.is_file()) / 2**20
    flags = ["--feeds", args.feeds, "--pipeline", "fix", "--json", "-o", scratch / "fixed.pb"]
    as_graph = launch([JITSCOPE, "passes", args.model, *flags])
    for kind, done in (("SavedModel", exporting), ("GraphDef", as_graph)):
        peak = f"{done.memory_mb:.0f} MB, {done.memory_mb / size:.2f} times the model"
        print(f"proving and writing a {kind}: {done.seconds[0]:.0f} s, {peak}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tf-python", default=os.environ.get("JITSCOPE_TF_PYTHON"))
    parser.add_argument("--cases", nargs="+", default=["*"], help="globs of case names")
    parser.add_argument("--model", type=Path, help="a SavedModel, in place of the corpus")
    parser.add_argument("--feeds", type=Path, help="its workload")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each side")
    args = parser.parse_args()
    if not args.tf_python or bool(args.model) != bool(args.feeds):
        parser.error("give --tf-python, and --feeds with --model")
    with tempfile.TemporaryDirectory() as scratch:
        (model if args.model else corpus)(args, Path(scratch))


if __name__ == "__main__":
    main()
