"""`jitscope.stabilize` in the real TensorFlow."""

import json
import re
import textwrap
from collections import Counter
from pathlib import Path

import pytest

from support.corpus import ROOT
from support.tensorflow import (
    WITH_JITSCOPE,
    python_with_tensorflow,
    tensorflow_python,
    with_jitscope,
)
from support.watching import watch

pytestmark = pytest.mark.reference


def marked(scripts, decorator):
    text = "".join(map(Path.read_text, sorted((ROOT / "tests" / "reference").glob(scripts))))
    return re.findall(rf"^@{decorator}\ndef (\w+)", text, re.MULTILINE)


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    done = with_jitscope("stabilized_checks", cwd=tmp_path_factory.mktemp("stable"))
    return dict(part.split("\n", 1) for part in done.stderr.split("\nCHECK ")[1:])


@pytest.mark.parametrize("name", marked("stabilized_checks/*.py", "check"))
def test_stabilize(logs, name):
    passed = re.search(r"^PASSED (\w+)", logs[name], re.MULTILINE)
    assert passed, logs[name][-2500:]
    compilations = len(re.findall(r"\] Compiled \S+ \d+ times", logs[name]))
    assert passed[1] in ("None", str(compilations))


@pytest.fixture(scope="module")
def models():
    lines = with_jitscope("stabilized_models.py").stdout.splitlines()
    return {name: result for line in lines for name, result in json.loads(line).items()}


@pytest.mark.parametrize("name", marked("stabilized_models.py", "model"))
def test_training_on_padded_batches_gives_the_same_losses_metrics_and_weights(models, name):
    assert models[name]["fallback"] is None
    assert models[name]["padding"] > 0.1
    assert models[name]["error"] < 1e-4


def test_a_random_function_gives_the_same_answers_or_is_left_as_it_is():
    """XLA ends the process on the originals of the seeds that are left out."""
    seeds = sorted(set(range(120)) - {32, 73})
    lines = with_jitscope("stabilized_functions.py", *seeds).stdout.splitlines()
    outcomes = Counter(line.split()[1] for line in lines)
    assert [line for line in lines if " wrong: " in line] == []
    assert outcomes["padded"] >= 50 and outcomes["left:"] <= 5


WATCHED = """
    import numpy as np, tensorflow as tf, jitscope

    @tf.function(jit_compile=True)
    def plain(x):
        return tf.reduce_mean(x)

    @jitscope.stabilize
    def stable(x):
        return tf.reduce_mean(x)

    for size in (3, 9, 5, 20, 40):
        plain(np.ones(size, np.float32)), stable(np.ones(size, np.float32))
"""


def test_watch_advises_stabilize_first_and_knows_its_buckets(tmp_path):
    script = WITH_JITSCOPE + textwrap.dedent(WATCHED)
    verdict = watch(tmp_path, script, python=python_with_tensorflow(), XLA_FLAGS="").verdict
    advice = {finding.function: finding.advice.text for finding in verdict.all_findings}
    assert verdict.compilations == 5 + 4
    assert advice["plain"].startswith("First try `jitscope.stabilize`")
    assert advice["stabilized_stable"].startswith("These are the buckets")


def test_neither_jax_nor_dash_is_needed():
    script = """
import sys
sys.modules["jax"] = sys.modules["dash"] = None
import tensorflow as tf, jitscope
mean = jitscope.stabilize(lambda x: tf.reduce_mean(tf.math.erf(x)))
assert [mean(tf.zeros(n)) for n in (3, 4, 2)] == [0] * 3 and mean.stabilization.saved == 1
"""
    tensorflow_python("-c", WITH_JITSCOPE + script)
