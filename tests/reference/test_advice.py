"""Each kind of advice, pasted into a model that the real TensorFlow then runs."""

import json
import re
from pathlib import Path

import pytest

from jitscope.diagnosis.verdict import advice
from support.tensorflow import tensorflow_python

pytestmark = pytest.mark.reference

LINES = {
    "window": advice.gather_window("i"),
    "roll": advice.roll_padding("i"),
    "extent": advice.mask_extent("i"),
    "bucket": advice.pad_to_bucket("x", 1, 2, whole_graph=False),
    "rows": advice.mask_rows(),
    "keep out auto": advice.keep_out("Tile", whole_graph=False),
    "keep out jit-compile": advice.keep_out("Tile", whole_graph=True),
    "ranks": advice.equal_ranks(),
    "frame": advice.return_from_loop(),
}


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
        json.dumps({kind: item.code for kind, item in LINES.items()}),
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
