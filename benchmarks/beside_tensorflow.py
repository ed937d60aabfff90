"""Runs corpus workloads in jitscope and in TensorFlow, and prints jitscope's share of each cost.

    python benchmarks/beside_tensorflow.py --tf-python PYTHON --cases 'model_*'
    python benchmarks/beside_tensorflow.py --tf-python PYTHON --pipeline fix

Each run is a fresh process. TensorFlow auto-clusters the original graph, and compiles every
signature. `cold` is the whole process up to the end of one round of the workload; `steps` is that
round alone, passes included; `warm` is the median of later rounds; `memory` is the peak.
The two sides take turns, and each workload's figures are the medians of its runs.
"""

import argparse
import json
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
CORPUS = ROOT / "tests" / "data" / "corpus"
BRIDGE = ROOT / "tools" / "tensorflow_bridge" / "run_in_tensorflow.py"
CLOCKS = ("wall", "cpu")
MAXRSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


class Costs(NamedTuple):
    compilations: float
    cold_s: float
    steps_s: float
    warm_ms: float
    memory_mb: float


class Process(NamedTuple):
    answer: dict
    log: str
    seconds: tuple[float, float]
    """By each of `CLOCKS`."""
    memory_mb: float

    def costs(self, compilations: int, clock: str) -> Costs:
        index = CLOCKS.index(clock)
        first, *warm = (seconds[index] for seconds in self.answer["rounds"])
        cold = self.seconds[index] - sum(warm)
        return Costs(compilations, cold, first, 1000 * statistics.median(warm), self.memory_mb)


def launch(command: list[object], env: dict[str, str] | None = None) -> Process:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        child = subprocess.Popen(list(map(str, command)), stdout=out, stderr=log, env=env)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        log.seek(0)
        if child.returncode:
            sys.exit(f"{' '.join(child.args)} failed:\n{log.read()[-2000:]}")
        answer = json.loads(out.readlines()[-1])
        return Process(answer, log.read(), seconds, usage.ru_maxrss / MAXRSS_PER_MB)


def info(case: Path) -> dict:
    return json.loads((case / "case.json").read_text())


def graph_file(case: Path) -> Path:
    return next(case.glob("graph.pb*"))


def in_tensorflow(case: Path, args: argparse.Namespace) -> Costs:
    bridge = runpy.run_path(str(BRIDGE))
    command = [args.tf_python, BRIDGE, graph_file(case), case / "feeds.npz", "--child"]
    command += [f"--fetch={fetch}" for fetch in info(case)["fetches"]]
    command += ["--settings", "grappler-off", "--warm-rounds", args.rounds]
    done = launch(command, bridge["environment"]("grappler-off"))
    return done.costs(len(bridge["COMPILED"].findall(done.log)), args.clock)


def in_jitscope(case: Path, args: argparse.Namespace) -> Costs:
    flags = ["--pipeline", args.pipeline, "--rounds", args.rounds]
    done = launch([sys.executable, __file__, "--child", case, *flags])
    return done.costs(done.answer["compilations"], args.clock)


def run_child(case: Path, pipeline: str, warm_rounds: int) -> None:
    """As on TensorFlow's side, the library and the graph are loaded before the first round."""
    from jitscope.commands.group import collect_garbage_rarely
    from jitscope.diagnosis import plan_passes
    from jitscope.formats import Selection, load, make_program, read_feeds
    from jitscope.passes import PassChoice
    from jitscope.passes.registry import find_pass, pass_names
    from jitscope.runtime import session_for
    from jitscope.runtime.compiler import Compiler

    selection = Selection(info(case)["fetches"], feeds=read_feeds(case / "feeds.npz"))
    program = make_program(load(graph_file(case)), selection)
    collect_garbage_rarely()  # As the command does.
    Compiler()
    for name in pass_names():
        find_pass(name)
    session, rounds, compilations = None, [], 0
    for _ in range(1 + warm_rounds):
        wall, cpu = time.perf_counter(), time.process_time()
        session = session or session_for(program, plan_passes(program, PassChoice(pipeline)))
        compilations += sum(session.step(feeds)[1].compilations for feeds in program.workload.steps)
        rounds.append((time.perf_counter() - wall, time.process_time() - cpu))
    print(json.dumps({"compilations": compilations, "rounds": rounds}))


def print_row(name: str, cells: list[str]) -> None:
    print(f"{name:<30}", *(f"{cell:>17}" for cell in cells), flush=True)


def print_pair(name: str, ours: Costs, theirs: Costs) -> None:
    print_row(name, [f"{a:.4g} / {b:.4g}" for a, b in zip(ours, theirs, strict=True)])


def medians(runs: tuple[Costs, ...]) -> Costs:
    return Costs(*map(statistics.median, zip(*runs, strict=True)))


def total(runs: list[Costs]) -> Costs:
    """Times and counts add up; the peak is that of the hungriest run."""
    summed = Costs(*map(sum, zip(*runs, strict=True)))
    return summed._replace(memory_mb=max(run.memory_mb for run in runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tf-python", default=os.environ.get("JITSCOPE_TF_PYTHON"))
    parser.add_argument("--cases", nargs="+", default=["*"], help="globs of case names")
    parser.add_argument("--pipeline", default="tensorflow")
    parser.add_argument("--rounds", type=int, default=15, help="warm rounds of each workload")
    parser.add_argument("--repeats", type=int, default=5, help="runs of each workload")
    parser.add_argument("--clock", choices=CLOCKS, default="wall", help="cpu suits a busy machine")
    parser.add_argument("--child", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        run_child(args.child, args.pipeline, args.rounds)
        return
    if not args.tf_python:
        parser.error("give --tf-python, a Python that has tensorflow-cpu")
    found = {path.parent for glob in args.cases for path in CORPUS.glob(f"{glob}/case.json")}
    cases = [case for case in sorted(found) if info(case)["tf_compilations"] is not None]
    if not cases:
        parser.error("no case that TensorFlow can run matches --cases")

    print_row("jitscope / TensorFlow", list(Costs._fields))
    ours, theirs = [], []
    for case in cases:
        turns = [(in_jitscope(case, args), in_tensorflow(case, args)) for _ in range(args.repeats)]
        for side, runs in zip((ours, theirs), zip(*turns, strict=True), strict=True):
            side.append(medians(runs))
        print_pair(case.name, ours[-1], theirs[-1])
    print_pair("total", total(ours), total(theirs))
    print_row("ratio", [f"{a / b:.2f}" for a, b in zip(total(ours), total(theirs), strict=True)])


if __name__ == "__main__":
    main()
