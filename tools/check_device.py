"""Checks a device: runs the corpus on it, against the answers that TensorFlow gave on a CPU.

    python tools/check_device.py [--device gpu] [--json] [GRAPH_PATTERN ...]

The corpus is no part of the installed package, so this needs a clone, and pytest for its helpers.
"""

import os
import sys
from pathlib import Path

import click
import numpy as np

from jitscope.commands import flags
from jitscope.commands.terminal import milliseconds, print_json, print_table, progress, say
from jitscope.graph import JitscopeError

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.corpus import RECORDED_COUNTS, cases

_DISAGREES, _BAD_INPUT = 1, 2


def largest_difference(case, outputs) -> float | None:
    """None if it is no number, since a shape differs or only one side is finite."""
    largest = 0.0
    for key, want in case.expected.items():
        got = outputs[key]
        if got.shape != want.shape:
            return None
        unequal = (got != want) & ((got == got) | (want == want))
        apart = np.abs(got[unequal].astype(complex) - want[unequal].astype(complex))
        largest = apart.max(initial=largest)
    return float(largest) if np.isfinite(largest) else None


def check(case, pipeline: str, device: str | None) -> dict:
    row = {"graph": case.name, "tensorflow_compilations": case.recorded_compilations(pipeline)}
    try:
        result, faults = case.measure(pipeline, device)
    except JitscopeError as error:
        figures = dict.fromkeys(("compilations", "max_error", "compile_s", "run_s"))
        return row | figures | {"faults": [str(error)], "warnings": []}
    return row | {
        "compilations": result.compilations,
        "max_error": largest_difference(case, result.outputs),
        "compile_s": result.compile_s,
        "run_s": result.run_s,
        "faults": faults,
        "warnings": list(result.warnings),
    }


def cells(row: dict) -> list[str]:
    forms = {"compilations": str, "tensorflow_compilations": str, "max_error": "{:.1e}".format}
    forms |= {"compile_s": milliseconds, "run_s": milliseconds}
    figures = ("-" if row[key] is None else form(row[key]) for key, form in forms.items())
    return [row["graph"], *figures, "FAILS" if row["faults"] else "agrees"]


@click.command(help=__doc__.splitlines()[0])
@click.argument("patterns", nargs=-1)
@flags.device
@click.option("--pipeline", type=click.Choice(list(RECORDED_COUNTS)), default="tensorflow")
@flags.as_json
def main(patterns: tuple[str, ...], device: str | None, pipeline: str, as_json: bool) -> None:
    import jax

    from jitscope.runtime.compiler import Compiler

    chosen = [
        case
        for case in cases(*patterns)
        if pipeline == "tensorflow" or case.recorded_compilations(pipeline) is not None
    ]
    try:
        if not chosen:
            raise JitscopeError("No graph matches. Their names are those in tests/data/corpus.")
        compiler = Compiler(device)
    except JitscopeError as error:
        say(f"error: {error}", err=True)
        sys.exit(_BAD_INPUT)
    rows = []
    with progress(len(chosen)) as advance:
        for case in chosen:
            advance(case.name, len(rows))
            rows.append(check(case, pipeline, device))
    failed = [row for row in rows if row["faults"]]
    if as_json:
        setting = {"device": compiler.device_name, "jax": jax.__version__, "pipeline": pipeline}
        print_json(setting | {"agrees": not failed, "graphs": rows})
    else:
        headers = ("graph", ">compiled", ">TF", ">error", ">compile", ">run", "verdict")
        if not sys.stdout.isatty():
            os.environ.setdefault("COLUMNS", "100")  # In 80, the longer names would be cut in two.
        print_table(headers, map(cells, rows))
        for row in failed:
            say(f"{row['graph']}: {'; '.join(row['faults'])}", fg="red")
        for warning in compiler.warnings:
            say(f"warning: {warning}", fg="yellow")
        count = f"{len(rows) - len(failed)} of {len(rows)} graphs agree with TensorFlow"
        say(f"{count} on {compiler.device_name}, with JAX {jax.__version__}.", bold=True)
    sys.exit(_DISAGREES if failed else 0)


if __name__ == "__main__":
    main()
