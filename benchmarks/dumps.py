"""A large XLA dump on the page: its first picture, the next pass, and the server's memory.

    python benchmarks/dumps.py GRAPHS DUMPS

GRAPHS is the folder that make_large.py wrote. Two dumps of one training step are written into
DUMPS unless they are there, with 1 layer and with 136, which makes about 20,000 instructions.
`--large` and `--small` name other dumps. The next pass is timed on every stage in turn, once after
the server has gone idle, as when one reads each stage, and once with no pause at all.
"""

import argparse
import os
import statistics
import subprocess
import sys
from pathlib import Path

import psutil
from interaction import PATIENCE_S, STOPWATCH
from viewers import showing, wait_until_idle

TRAINING_STEP = """
import sys, jax, numpy as np

def block(x, w):
    with jax.named_scope("attention"):
        x = x + jax.nn.softmax((x @ w["q"]) @ x.mT / 4) @ (x @ w["v"])
    x = x + jax.nn.gelu(x @ w["up"]) @ w["down"]
    return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-6)

def loss(blocks, x):
    for number, w in enumerate(blocks):
        x = jax.named_call(block, name=f"block_{number}")(x, w)
    return x.sum()

def step(blocks, x):
    return jax.tree.map(lambda w, g: w - g / 10, blocks, jax.grad(loss)(blocks, x))

weights = dict.fromkeys(("q", "v", "up", "down"), np.ones((16, 16), np.float32))
jax.jit(step).lower([weights] * int(sys.argv[1]), np.ones((2, 8, 16), np.float32)).compile()
"""


def dump_of(layers, folder):
    if not folder.exists():
        flags = {"XLA_FLAGS": f"--xla_dump_to={folder} --xla_dump_hlo_pass_re=.*"}
        command = [sys.executable, "-c", TRAINING_STEP, str(layers)]
        subprocess.run(command, env=os.environ | flags, check=True)
    return folder


def first_picture(source):
    with showing("jitscope", source, "", PATIENCE_S) as shown:
        return shown.seconds


def walk(dump, pauses):
    """The milliseconds that each next pass took, and the server's peak memory in MB."""
    with showing("jitscope", dump, "", PATIENCE_S) as shown:
        page, server = shown.page, shown.server
        page.set_default_timeout(1000 * PATIENCE_S)
        page.wait_for_selector(".stage >> text=after_optimizations")
        laps = []
        wait_until_idle(server)
        for _ in range(page.locator(".stage").count() - 1):
            if pauses:
                wait_until_idle(server)
            page.evaluate(STOPWATCH, "keydown")
            page.keyboard.press("ArrowRight")
            laps.append(page.evaluate("window.lap"))
        # Both of these read every stage.
        page.get_by_role("tab", name="XLA").click()
        page.wait_for_selector("#xla-charts .js-plotly-plot")
        page.get_by_label("Find a node").fill("op:tanh")
        page.keyboard.press("Enter")
        page.wait_for_selector("#node >> text=In the end")
        print(dump.name, [round(lap) for lap in laps], file=sys.stderr)
        return laps, peak_megabytes(server.pid)


def peak_megabytes(pid):
    """With the layout worker's. Only Linux keeps this figure."""
    family = (pid, *(child.pid for child in psutil.Process(pid).children(recursive=True)))
    statuses = (Path(f"/proc/{member}/status").read_text() for member in family)
    return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("graphs", type=Path)
    parser.add_argument("dumps", type=Path)
    parser.add_argument("--large", type=Path)
    parser.add_argument("--small", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    large = args.large or dump_of(136, args.dumps / "large")
    small = args.small or dump_of(1, args.dumps / "small")

    print("| | large dump | beside it | ratio |")
    print("|---|--:|--:|--:|")
    sources = (large, args.graphs / "10k.pb")
    turns = [list(map(first_picture, sources)) for _ in range(args.repeats)]
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    print(f"| first picture | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f} |", flush=True)
    peak = 0
    for title, pauses in (("next pass", True), ("next pass, with no pause", False)):
        (laps, megabytes), (small_laps, _) = walk(large, pauses), walk(small, pauses)
        ours, theirs, peak = *map(statistics.median, (laps, small_laps)), max(peak, megabytes)
        figures = f"{ours:.0f} ms (at most {max(laps):.0f}) | {theirs:.0f} ms"
        print(f"| {title} | {figures} | {ours / theirs:.2f} |", flush=True)
    print(f"| peak memory | {peak:.0f} MB | | |")


if __name__ == "__main__":
    main()
