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
import time
from pathlib import Path

import psutil
from viewers import HOST, blank_page, free_port, prepare, resident_megabytes, running, wait_for_port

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


def wait_until_idle(server):
    process = psutil.Process(server.pid)
    while process.cpu_percent(0.7) > 8:
        pass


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
    port = free_port()
    with blank_page() as page, running(prepare("jitscope", graph, "", port, "").command) as server:
        started = time.perf_counter()
        wait_for_port(server, port, started + PATIENCE_S)
        page.set_default_timeout(PATIENCE_S * 1000)
        page.goto(f"http://{HOST}:{port}/")
        page.wait_for_selector("#canvas-slot > #canvas[data-status=complete]")
        wait_until_idle(server)
        seconds, megabytes = time.perf_counter() - started, resident_megabytes(server)
        print(f"{graph.name}: passes and verdict done after {seconds:.0f} s, {megabytes:.0f} MB")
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
    print("| action | {} | {} | ratio (goal: 2) |".format(*args.sizes))
    print("|---|---|---|---|")
    for name in small:
        ratio = large[name] / small[name]
        print(f"| {name} | {small[name]:.0f} ms | {large[name]:.0f} ms | {ratio:.2f} |")


if __name__ == "__main__":
    main()
