"""Holds the verdict on each reported live function to what TensorFlow does with it.

    python situations_in_tensorflow.py FOLDER

Prints one JSON object, with each case's figures.
"""

import json
import os
import re
import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf

import jitscope


def play(function, calls):
    return [np.asarray(x) for call in calls for x in tf.nest.flatten(function(**call))]


def is_same(found, wanted):
    pairs = zip(found, wanted, strict=True)
    return all(x.shape == y.shape and np.allclose(x, y, 1e-3, 1e-5) for x, y in pairs)


def figures(folder, case, log):
    def fresh():
        made = runpy.run_path(str(folder / "make.py"))
        return made["f"], made["calls"]

    (real, calls), start = fresh(), log.stat().st_size
    outputs = play(real, calls)
    compilations = len(re.findall(rb"Compiled \S+ \d+ times", log.read_bytes()[start:]))
    (function, calls), options = fresh(), case.get("options", {})
    verdict = jitscope.explain(function, calls, **options)
    ran = jitscope.run(function, calls, **options)
    return {
        "compilations": [verdict.compilations, compilations],
        "traces": [verdict.traces, real.experimental_get_tracing_count()],
        "traces left": function.experimental_get_tracing_count(),
        "is unchanged": is_same(play(function, calls), outputs),
        "runs alike": is_same(ran.outputs.values(), outputs),
        "inputs": [name for finding in verdict.findings for name in finding.inputs],
        "fixed": "fixed_at_most" in case and jitscope.fix(*fresh()).fixed.compilations,
    }


if __name__ == "__main__":
    paths = Path(sys.argv[1]).glob("*/case.json")
    cases = {path.parent: json.loads(path.read_text()).get("live") for path in paths}
    with tempfile.NamedTemporaryFile() as stream:
        os.dup2(stream.fileno(), 2)
        sys.stderr = sys.stdout
        live = ((folder, case) for folder, case in cases.items() if case is not None)
        found = {folder.name: figures(folder, case, Path(stream.name)) for folder, case in live}
    print(json.dumps(found))
