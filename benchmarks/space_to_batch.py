"""Compares graphs after space-to-batch with the plain ones, in warm time and in memory.

    python benchmarks/space_to_batch.py
    python benchmarks/space_to_batch.py --cases conv_3d --splits 2 8 --clock cpu

`time` is the median warm round of the workload, with the rounds taking turns in one process.
`peak` is the memory of a fresh `jitscope run`. `buffers` is what XLA allots to the largest
executable. Each is a multiple of the plain graph's.
"""

import argparse
import sys
import time

from beside_tensorflow import CORPUS, graph_file, info, launch

from jitscope.diagnosis.sweep import sweep
from jitscope.formats import Selection, load, make_program, read_feeds
from jitscope.passes import PassChoice, make_plan

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


def peak_memory(name: str, *flags: str) -> float:
    case = CORPUS / name
    command = [sys.executable, "-c", "from jitscope.cli import main; main()", "run"]
    command += [graph_file(case), "--feeds", case / "feeds.npz", "--json", *flags]
    return launch([*command, *(f"--fetch={fetch}" for fetch in info(case)["fetches"])]).memory_mb


def peaks(name: str, splits: list[int]) -> list[float]:
    plain, flags = peak_memory(name), ("--also", "space-to-batch", "--set")
    return [
        peak_memory(name, *flags, f"space-to-batch.number_of_splits={n}") / plain for n in splits
    ]


def compare(name: str, memory: list[float], args: argparse.Namespace) -> bool:
    case = CORPUS / name
    selection = Selection(info(case)["fetches"], feeds=read_feeds(case / "feeds.npz"))
    program = make_program(load(graph_file(case)), selection)
    plan = make_plan(PassChoice())
    measured = sweep(program, plan, args.splits, inspect=True, clock=CLOCKS[args.clock])
    plain, *points = measured.points
    print(f"{name}: {1e3 * plain.seconds:.2f} ms a round on {measured.device}")
    for point, peak in zip(points, memory, strict=True):
        slowdown, buffers = measured.slowdown(point), point.memory_bytes / plain.memory_bytes
        print(
            f"  {point.splits:>2} splits, {point.convolutions} convolutions: time {slowdown:.2f}  "
            f"peak {peak:.2f}  buffers {buffers:.2f}  work {point.work:.2f}  "
            f"largest difference {point.difference.max_error:.1g}"
        )
    return all(point.difference.agrees for point in points)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", nargs="+", default=["model_resnet", "conv_same_chain"])
    parser.add_argument("--splits", nargs="+", type=int, default=[8])
    parser.add_argument("--clock", choices=CLOCKS, default="wall")
    args = parser.parse_args()
    # A child's peak starts from its parent's size, so these come before JAX is loaded here.
    memory = {name: peaks(name, args.splits) for name in args.cases}
    agree = [compare(name, memory[name], args) for name in args.cases]
    sys.exit(0 if all(agree) else "The outputs differ.")


if __name__ == "__main__":
    main()
