"""What bounding costs: a warm step at the full bound, against the static graph.

python benchmarks/padding.py [--batch 3 32 256] [--rounds 200]
"""

import argparse
import statistics
import time
import tracemalloc
from pathlib import Path

import numpy as np

from jitscope.formats import Selection, load, make_program
from jitscope.passes import PassChoice, make_plan
from jitscope.runtime import Session, session_for
from jitscope.runtime.results import RunOptions

CASE = Path(__file__).parents[1] / "tests" / "data" / "corpus" / "model_transformer_encoder"
LENGTH = 16
"""The model has no positions past this."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--batch", type=int, nargs="+", default=[3, 32, 256])
    parser.add_argument("--rounds", type=int, default=200)
    args = parser.parse_args()
    print("batch  static ms   bounded  ratio  static KiB   bounded  ratio")
    for batch in args.batch:
        feeds = {"tokens": np.random.default_rng(0).integers(1, 10, (batch, LENGTH), np.int32)}
        sessions = [session(dims) for dims in ("", f"tokens:0={batch}; tokens:1={LENGTH}")]
        static_bytes, bounded_bytes = (peak_bytes(item, feeds) for item in sessions)
        static_s, bounded_s = warm_seconds(sessions, feeds, args.rounds)
        print(
            f"{batch:5}  {1000 * static_s:9.2f}  {1000 * bounded_s:8.2f}  "
            f"{bounded_s / static_s:5.2f}  {static_bytes / 1024:10.0f}  "
            f"{bounded_bytes / 1024:8.0f}  {bounded_bytes / static_bytes:5.2f}"
        )


def session(dims: str) -> Session:
    program = make_program(load(next(CASE.glob("graph.pb*"))), Selection(["out:0", "hidden:0"]))
    choice = PassChoice("jit-compile", also=["bound-shapes"], settings={"bound-shapes.dims": dims})
    return session_for(program, make_plan(choice), RunOptions(inspect=True))


def peak_bytes(session: Session, feeds: dict[str, np.ndarray]) -> int:
    """What XLA reserves for the cluster, and the most that the host holds during a warm step."""
    _, first = session.step(feeds)
    tracemalloc.start()
    session.step(feeds)
    _, on_host = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return on_host + sum(item.memory_bytes or 0 for item in first.compiled)


def warm_seconds(sessions: list[Session], feeds: dict[str, np.ndarray], rounds: int) -> list[float]:
    """Medians of process time. The sessions take turns, so that other load falls on both."""
    seconds: list[list[float]] = [[] for _ in sessions]
    for _ in range(rounds):
        for times, item in zip(seconds, sessions, strict=True):
            start = time.process_time()
            for _ in range(5):
                item.step(feeds)
            times.append((time.process_time() - start) / 5)
    return list(map(statistics.median, seconds))


if __name__ == "__main__":
    main()
