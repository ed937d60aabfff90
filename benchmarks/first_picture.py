"""Process start to first picture: jitscope beside the best other viewer at each size.

    python benchmarks/first_picture.py GRAPHS --peers-python PYTHON

GRAPHS is the folder that make_large.py wrote. PYTHON has netron, ai-edge-model-explorer and
tensorboard installed. The two viewers take turns, and each figure is a median.
"""

import argparse
import statistics
import sys
from pathlib import Path

from viewers import measure

GOALS = {"1k": ("netron", 1.0), "10k": ("model-explorer", 0.5), "100k": ("tensorboard", 1 / 3)}


def medians(results):
    failed = next((result.status for result in results if result.status != "drawn"), None)
    if failed:
        sys.exit(f"A viewer did not draw: {failed}")
    return (
        statistics.median(result.seconds for result in results),
        statistics.median(result.megabytes for result in results),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("graphs", type=Path)
    parser.add_argument("--peers-python", default=sys.executable)
    parser.add_argument("--sizes", nargs="+", choices=GOALS, default=list(GOALS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--timeout", type=float, default=180, help="seconds for one start")
    args = parser.parse_args()

    print("| nodes | jitscope | peer | time ratio | goal | memory ratio |")
    print("|---|---|---|---|---|---|")
    for size in args.sizes:
        peer, goal = GOALS[size]
        graph = args.graphs / f"{size}.pb"
        turns = [
            [measure(name, graph, args.peers_python, args.timeout) for name in ("jitscope", peer)]
            for _ in range(args.repeats)
        ]
        (our_s, our_mb), (their_s, their_mb) = map(medians, zip(*turns, strict=True))
        print(
            f"| {size} | {our_s:.2f} s, {our_mb:.0f} MB",
            f"| {peer}: {their_s:.2f} s, {their_mb:.0f} MB",
            f"| {our_s / their_s:.2f} | {goal:.2f} | {our_mb / their_mb:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
