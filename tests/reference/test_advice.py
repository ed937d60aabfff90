"""Each kind of advice, followed in a model that the real TensorFlow then runs."""

import json
import re
from pathlib import Path

import pytest

from support.tensorflow import tensorflow_python

pytestmark = pytest.mark.reference

LINES = {
    "window": "window = tf.gather(x, i + tf.range(size), axis=axis)",
    "roll": "y = tf.roll(tf.pad(x, [[0, total]]), i, axis=0)",
    "extent": "x = tf.where(tf.range(largest) < i, x, 0.0)",
    "bucket": "x = np.pad(x, [[0, 0], [0, -x.shape[1] % 32]])",
    "rows": "kept = tf.where(mask[:, None], x, 0.0)",
    "keep out auto": "with tf.xla.experimental.jit_scope(compile_ops=False): y = rest_of_model(x)",
    "keep out jit-compile": "y = rest_of_model(x)",
    "ranks": "y = tf.cond(p, lambda: tf.reshape(a(), [-1]), lambda: tf.reshape(b(), [-1]))",
    "frame": "_, value = tf.while_loop(cond, body, [0, first_value])",
}
"""What a reader of each piece of advice would write."""

AUTO_CLUSTERING = (
    "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit --tf_xla_enable_lazy_compilation=false"
)


@pytest.fixture(scope="module")
def counts():
    """Each trial's compilations; None where TensorFlow refused it."""
    return trials_of("auto", AUTO_CLUSTERING) | trials_of("jit-compile", "")


def trials_of(mode, flags):
    done = tensorflow_python(
        Path(__file__).with_name("advice_in_tensorflow.py"),
        json.dumps(LINES),
        TF_XLA_FLAGS=flags,
        TF_CPP_VMODULE="device_compilation_profiler=1",
        TF_CPP_MIN_LOG_LEVEL="0",
        TF_ENABLE_ONEDNN_OPTS="0",
    )
    trials = (part.split("\n", 1) for part in done.stderr.split("\nTRIAL ")[1:])
    return {
        name: None if "REFUSED" in log else len(re.findall(r"\] Compiled \S+ \d+ times", log))
        for name, log in trials
        if mode in name.split()
    }


@pytest.mark.parametrize("mode", ["auto", "jit-compile"])
@pytest.mark.parametrize("kind", ["window", "roll", "extent", "bucket", "keep-out"])
def test_advice_takes_four_compilations_to_one(counts, kind, mode):
    assert (counts[f"{kind} {mode} before"], counts[f"{kind} {mode} after"]) == (4, 1)


def test_masking_rows_takes_four_compilations_to_one(counts):
    assert (counts["rows auto before"], counts["rows auto after"]) == (4, 1)


@pytest.mark.parametrize("kind", ["counter", "ranks", "frame"])
def test_advice_makes_a_refused_model_compile(counts, kind):
    assert counts[f"{kind} jit-compile before"] is None
    assert counts[f"{kind} jit-compile after"] == 1
