"""Graphs with TensorFlow's recorded answers."""

import functools
import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from jitscope.formats import Selection, load, make_program, read_feeds

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
FORMATS = DATA / "formats"
EXPORTS = DATA / "exports"
PUBLIC = Path(os.environ.get("JITSCOPE_PUBLIC_GRAPHS", DATA / "public")).resolve()
"""Graphs that others have published. They are not part of the repository."""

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

    def check_outputs(self, outputs):
        with np.load(self.folder / "expected.npz") as expected:
            for key, want in expected.items():
                tolerance = self.info if want.dtype.kind == "f" else {"rtol": 0, "atol": 0}
                np.testing.assert_allclose(
                    outputs[key],
                    want,
                    tolerance["rtol"],
                    tolerance["atol"],
                    err_msg=key,
                    strict=True,
                )


_load = functools.cache(load)


def cases(*patterns):
    folders = (f for p in patterns or ["*"] for f in (DATA / "corpus").glob(f"{p}/case.json"))
    return [Case(name) for name in sorted({path.parent.name for path in folders})]
