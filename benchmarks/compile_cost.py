"""Fits a line to the time of a compilation against its cluster's size, for the fix's planner.

    python benchmarks/compile_cost.py

Each cluster of the corpus counts once, with the median of its compilations. The fit is by least
squares on the logarithms, so that the few large clusters do not decide it alone.
"""

import statistics
from collections import defaultdict

import numpy as np
from beside_tensorflow import CORPUS, graph_file, info
from scipy.optimize import curve_fit

import jitscope


def clusters_of(case):
    """The nodes and the seconds of each cluster."""
    source = graph_file(case), case / "feeds.npz"
    stages = jitscope.run_passes(*source, fetch=info(case)["fetches"])
    members = [stage for stage in stages if stage.cluster is None][-1].after.clusters
    seconds = defaultdict(list)
    for event in jitscope.run(*source, fetch=info(case)["fetches"]).events:
        if event.cost and event.cluster in members:
            seconds[event.cluster].append(event.cost.seconds)
    return [(len(members[name]), statistics.median(times)) for name, times in seconds.items()]


def main():
    cases = sorted(path.parent for path in CORPUS.glob("*/case.json"))
    nodes, seconds = np.array([row for case in cases for row in clusters_of(case)]).T
    (fixed, each), _ = curve_fit(
        lambda n, a, b: np.log(a + b * n), nodes, np.log(seconds), (0.01, 0.001), bounds=(0, 1)
    )
    low, high = np.percentile(seconds / (fixed + each * nodes), [10, 90])
    print(f"{len(nodes)} clusters: {1000 * fixed:.0f} ms, and {1000 * each:.2f} ms a node")
    print(f"Four in five take {low:.1f} to {high:.1f} times that.")


if __name__ == "__main__":
    main()
