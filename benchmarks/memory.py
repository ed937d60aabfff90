"""The server's peak memory on one graph, beside that of TensorBoard's server.

    python benchmarks/memory.py GRAPH --peers-python PYTHON

PYTHON has tensorboard installed. A peak is Linux's high-water mark of resident memory, and
jitscope's includes its layout worker. Each row is the peak since the process started, so it covers
the rows above. TensorBoard draws the graph and is then left to go idle.
"""

import argparse
import sys
import time
from pathlib import Path

from viewers import peak_megabytes, showing, wait_until_idle

PATIENCE_S = 300
COMPLETE = "#canvas-slot > #canvas[data-status=complete]"


def settle(shown):
    shown.page.wait_for_selector(COMPLETE)
    wait_until_idle(shown.server)


def step_to_the_end(shown):
    stage = None
    while stage != (stage := shown.page.evaluate("jitscope.state().stage")):
        shown.page.keyboard.press("ArrowRight")
        settle(shown)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("graph", type=Path)
    parser.add_argument("--peers-python", default=sys.executable)
    args = parser.parse_args()

    with showing("tensorboard", args.graph, args.peers_python, PATIENCE_S) as shown:
        wait_until_idle(shown.server)
        theirs = peak_megabytes(shown.server)
    print(f"TensorBoard's server: {theirs:.0f} MB")
    print("| up to | seconds | peak | ratio |")
    print("|---|---|---|---|")
    with showing("jitscope", args.graph, "", PATIENCE_S) as shown:
        started = time.perf_counter() - shown.seconds

        def report(moment):
            seconds, ours = time.perf_counter() - started, peak_megabytes(shown.server)
            print(f"| {moment} | {seconds:.0f} | {ours:.0f} MB | {ours / theirs:.2f} |", flush=True)

        report("the first picture")
        settle(shown)
        report("every pass and the verdict")
        step_to_the_end(shown)
        report("a look at every stage")


if __name__ == "__main__":
    main()
