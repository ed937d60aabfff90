"""Fixed SavedModels, loaded by plain TensorFlow in their originals' place."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import jitscope
from jitscope.cli import main
from support.tensorflow import tensorflow_python

pytestmark = pytest.mark.reference

SCRIPT = Path(__file__).with_name("servables_in_tensorflow.py")
COMPILATIONS = {"attention": 1, "suppression": 1, "counter": 3, "lookup": 1, "version_one": 1}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("servables")
    tensorflow_python(SCRIPT, "save", cwd=folder)
    for name in COMPILATIONS:
        flags = "--feeds", folder / f"{name}.npz", "--pipeline", "fix"
        with pytest.raises(SystemExit, match="0"):
            main(list(map(str, ("passes", folder / name, *flags, "-o", folder / f"{name}-fixed"))))
    return folder


@pytest.fixture(scope="module")
def served(folder):
    logging = {"TF_CPP_VMODULE": "device_compilation_profiler=1", "TF_CPP_MIN_LOG_LEVEL": "0"}
    log = tensorflow_python(SCRIPT, "serve", cwd=folder, **logging).stderr
    parts = (part.split("\n", 1) for part in log.split("\nmodel ")[1:])
    counts = {name: len(re.findall(r"Compiled \S+ \d+ times", text)) for name, text in parts}
    return pickle.loads((folder / "answers.pickle").read_bytes()), counts


@pytest.mark.parametrize("name", COMPILATIONS)
def test_a_fixed_model_has_the_same_signatures_and_answers_and_compiles_less(served, name):
    answers, counts = served
    (declared, wanted), (kept, found) = answers[name], answers[f"{name}-fixed"]
    assert kept == declared
    for want, got in zip(wanted, found, strict=True):
        assert got.keys() == want.keys()
        for key in want:
            np.testing.assert_allclose(got[key], want[key], 1e-4, 1e-5, err_msg=key, strict=True)
    assert counts[f"{name}-fixed"] == COMPILATIONS[name]


@pytest.mark.parametrize("name", [name for name in COMPILATIONS if name != "lookup"])
def test_a_fixed_model_opens_again_with_the_count_that_tensorflow_gives(folder, name):
    verdict = jitscope.explain(folder / f"{name}-fixed", folder / f"{name}.npz", policy="lazy")
    assert verdict.compilations == COMPILATIONS[name]
