"""Graphs with TensorFlow's recorded answers."""

import functools
import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from jitscope.formats import Selection, load, make_program, read_feeds
from jitscope.passes import PassChoice, make_plan
from jitscope.runtime import RunOptions, run

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
FORMATS = DATA / "formats"
EXPORTS = DATA / "exports"
PUBLIC = Path(os.environ.get("JITSCOPE_PUBLIC_GRAPHS", DATA / "public")).resolve()
"""Graphs that others have published. They are not part of the repository."""
RECORDED_COUNTS = {"tensorflow": "tf_compilations", "jit-compile": "tf_jit_compile_compilations"}

needs_public = pytest.mark.skipif(not PUBLIC.is_dir(), reason="set JITSCOPE_PUBLIC_GRAPHS")


@dataclass(frozen=True)
class Case:
    name: str

    def __str__(self):
        return self.name

    @property
    def folder(self):
        return DATA / "corpus" / self.name

    @property
    def path(self):
        return next(self.folder.glob("graph.pb*"))

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    @property
    def info(self):
        return self.read("case.json")

    @property
    def model(self):
        return _load(self.path)

    @property
    def graph(self):
        return self.model.graph

    @property
    def program(self):
        feeds = read_feeds(self.folder / "feeds.npz")
        return make_program(self.model, Selection(self.info["fetches"], feeds=feeds))

    def recorded_compilations(self, pipeline="tensorflow"):
        """None if TensorFlow cannot run it so."""
        return self.info[RECORDED_COUNTS[pipeline]]

    @property
    def expected(self):
        with np.load(self.folder / "expected.npz") as expected:
            return dict(expected)

    def check_outputs(self, outputs):
        for key, want in self.expected.items():
            tolerance = self.info if want.dtype.kind == "f" else {"rtol": 0, "atol": 0}
            np.testing.assert_allclose(
                outputs[key], want, tolerance["rtol"], tolerance["atol"], err_msg=key, strict=True
            )

    def measure(self, pipeline, device=None):
        """A compiled run, and each way in which it disagrees with TensorFlow's or JAX's figures."""
        from jitscope.runtime.compiler.monitoring import watch_compilations

        with watch_compilations() as xla:
            result = run(self.program, make_plan(PassChoice(pipeline)), RunOptions(device=device))
        faults = []
        if len(xla.seconds) != result.compilations + result.other_compilations:
            faults.append(f"JAX counts {len(xla.seconds)} compilations")
        if self.recorded_compilations(pipeline) not in (None, result.compilations):
            faults.append("the counts differ")
        if any("cannot lower it" in warning for warning in result.warnings):
            faults.append("a cluster ran on the host")
        try:
            self.check_outputs(result.outputs)
        except AssertionError as error:
            faults.append(f"the outputs differ: {' '.join(str(error).split())[:200]}")
        return result, faults


_load = functools.cache(load)


def cases(*patterns):
    folders = (f for p in patterns or ["*"] for f in (DATA / "corpus").glob(f"{p}/case.json"))
    return [Case(name) for name in sorted({path.parent.name for path in folders})]
