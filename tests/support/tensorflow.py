"""Runs scripts in the environment that has the real TensorFlow."""

import json
import os
import pickle
import re
import runpy
import subprocess
import sysconfig

import numpy as np
import pytest

from .corpus import ROOT

BRIDGE = ROOT / "tools" / "tensorflow_bridge"
WITH_JITSCOPE = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n"
"""A script's first line, which lets it import jitscope and what jitscope needs."""


def python_with_tensorflow():
    python = os.environ.get("JITSCOPE_TF_PYTHON")
    return python or pytest.skip("set JITSCOPE_TF_PYTHON, or run `make test-reference`")


def tensorflow_python(*arguments, cwd=None, **environment):
    """The finished process, which must have succeeded."""
    done = subprocess.run(
        [python_with_tensorflow(), *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env=os.environ | {"XLA_FLAGS": ""} | environment,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done


def with_jitscope(script, *arguments, **environment):
    """Runs a program of `tests/reference`, which may import jitscope, with compilations logged."""
    path = ROOT / "tests" / "reference" / script
    start = f"{WITH_JITSCOPE}import runpy; runpy.run_path({str(path)!r}, run_name='__main__')"
    logged = {"TF_CPP_VMODULE": "device_compilation_profiler=1", "TF_CPP_MIN_LOG_LEVEL": "0"}
    return tensorflow_python("-c", start, *arguments, **logged | environment)


def serve(graph, feeds, folder, *flags):
    """The outputs of a GraphDef or a SavedModel on a workload, and how often it compiled."""
    script, outputs = BRIDGE / "run_in_tensorflow.py", folder / "outputs.npz"
    done = tensorflow_python(script, graph, feeds, *flags, "--outputs", outputs)
    return dict(np.load(outputs)), json.loads(done.stdout)["compilations"]


class Calls:
    """Graphs that one process runs, each on its own calls."""

    def __init__(self, folder):
        self.folder = folder

    def add(self, name, fetches, calls):
        """Gives the path to write the graph to."""
        content = pickle.dumps((list(map(str, fetches)), list(calls)))
        (self.folder / f"{name}.calls").write_bytes(content)
        return self.folder / f"{name}.pb"

    def run(self, settings="plain"):
        """By name: each call's outputs, or its error's text; and how often the graph compiled."""
        script = ROOT / "tests" / "reference" / "calls_in_tensorflow.py"
        environment = runpy.run_path(str(BRIDGE / "run_in_tensorflow.py"))["environment"](settings)
        environment |= {"PYTHONPATH": str(BRIDGE), "XLA_FLAGS": ""}
        done = tensorflow_python(script, self.folder, settings, **environment)
        parts = done.stderr.split("\ncase ")[1:]
        return {
            name: (
                pickle.loads((self.folder / f"{name}.outputs").read_bytes()),
                len(re.findall(r"Compiled \S+ \d+ times", log)),
            )
            for name, log in (part.split("\n", 1) for part in parts)
        }
