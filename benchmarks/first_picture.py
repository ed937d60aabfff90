"""Process start to first picture: jitscope beside the best other viewer at each size.

    python benchmarks/first_picture.py GRAPHS --peers-python PYTHON

GRAPHS is the folder that make_large.py wrote. PYTHON has netron, ai-edge-model-explorer and
tensorboard installed. The two viewers take turns, and each figure is a median.
"""

import argparse
import statistics
import sys
from pathlib import Path

from viewers import showing

PEERS = {"1k": "netron", "10k": "model-explorer", "100k": "tensorboard"}


def seconds_to_picture(viewer, graph, args):
    with showing(viewer, graph, args.peers_python, args.timeout) as shown:
        return shown.seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("graphs", type=Path)
    parser.add_argument("--peers-python", default=sys.executable)
    parser.add_argument("--sizes", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--timeout", type=float, default=180, help="seconds for one start")
    args = parser.parse_args()

    print("| nodes | jitscope | peer | ratio |")
    print("|---|---|---|---|")
    for size in args.sizes:
        peer = PEERS[size]
        graph = args.graphs / f"{size}.pb"
        turns = [
            [seconds_to_picture(viewer, graph, args) for viewer in ("jitscope", peer)]
            for _ in range(args.repeats)
        ]
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
        row = f"| {size} | {ours:.2f} s | {peer}, {theirs:.2f} s | {ours / theirs:.2f} |"
        print(row, flush=True)


if __name__ == "__main__":
    main()
