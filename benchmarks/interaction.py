"""Pan, select, overlay and next pass on a large graph, as ratios to the same on a small one.

    python benchmarks/interaction.py GRAPHS [--sizes 1k 100k]

GRAPHS is the folder that make_large.py wrote. Each figure is the median time from an input event
to the frame after the finished picture. The clock starts only once the server is idle, so it leaves
out the passes and the work that the server does ahead on the next stage.
"""

import argparse
import itertools
import statistics
import sys
from pathlib import Path

from viewers import showing, wait_until_idle

PATIENCE_S = 300
REPEATS = 7

# Times the next event of a type. A drag changes no view state, and any other input must.
STOPWATCH = """type => {
  const canvas = document.getElementById("canvas");
  const before = jitscope.state();
  const hasActed = () => type === "pointermove" || jitscope.state() !== before;
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  window.lap = new Promise((report) => addEventListener(type, async (event) => {
    while (!hasActed() || canvas.dataset.status !== "complete") await frame();
    await frame();
    report(performance.now() - event.timeStamp);
  }, { once: true, capture: true }));
}"""

CARDS_IN_VIEW = """() => [...document.querySelectorAll("#canvas .card[data-node] .tile")]
  .map((tile) => tile.getBoundingClientRect())
  .map(({ x, y }) => [x + 5, y + 5])
  .filter(([x, y]) => document.elementFromPoint(x, y)?.closest(".card"))"""


def interactions(page):
    """By name: the event that starts the clock, and the input that sends it."""
    cards = itertools.cycle(page.evaluate(CARDS_IN_VIEW))
    heights = itertools.cycle((300, 500))

    def drag():
        page.mouse.down()
        page.mouse.move(420, next(heights))
        page.mouse.up()

    return {
        "select": ("pointerup", lambda: page.mouse.click(*next(cards))),
        "overlay": ("keydown", lambda: page.keyboard.press("m")),
        "next pass": ("keydown", lambda: page.keyboard.press("ArrowRight")),
        "pan": ("pointermove", drag),
    }


def measure(graph):
    with showing("jitscope", graph, "", PATIENCE_S) as shown:
        page, server = shown.page, shown.server
        page.wait_for_selector("#canvas-slot > #canvas[data-status=complete]")
        wait_until_idle(server)
        medians = {}
        for name, (event, act) in interactions(page).items():
            laps = []
            for _ in range(REPEATS):
                wait_until_idle(server)
                page.evaluate(STOPWATCH, event)
                act()
                laps.append(page.evaluate("window.lap"))
            medians[name] = statistics.median(laps)
            print(graph.name, name, [round(lap) for lap in laps], file=sys.stderr)
        return medians


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("graphs", type=Path)
    parser.add_argument("--sizes", nargs=2, default=["1k", "100k"], metavar=("SMALL", "LARGE"))
    args = parser.parse_args()

    small, large = (measure(args.graphs / f"{size}.pb") for size in args.sizes)
    print("| action | {} | {} | ratio |".format(*args.sizes))
    print("|---|---|---|---|")
    for name in small:
        ratio = large[name] / small[name]
        print(f"| {name} | {small[name]:.0f} ms | {large[name]:.0f} ms | {ratio:.2f} |")


if __name__ == "__main__":
    main()
