"""SavedModels and checkpoints that TensorFlow wrote give its own values."""

from pathlib import Path

import numpy as np
import pytest

from jitscope.formats import Selection, load, make_program
from jitscope.passes import PassChoice, make_plan
from jitscope.runtime import run, run_uncompiled
from support.corpus import PUBLIC, needs_public
from support.tensorflow import tensorflow_python

pytestmark = pytest.mark.reference

MODELS = ["keras_lstm_savedmodel", "half_plus_two_v2_savedmodel", "regression_v1_savedmodel"]


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("answers")
    script = Path(__file__).with_name("saved_models_in_tensorflow.py")
    tensorflow_python(script, PUBLIC, *(MODELS if PUBLIC.is_dir() else ()), cwd=folder)
    return folder


@needs_public
@pytest.mark.parametrize("name", MODELS)
def test_each_signature_gives_tensorflows_outputs(name, answers):
    model, by_signature = load(PUBLIC / name), {}
    for key, value in np.load(answers / f"{name}.feeds.npz").items():
        signature, _, rest = key.partition("/")
        by_signature.setdefault(signature, {})[rest] = value
    wanted = dict(np.load(answers / f"{name}.outputs.npz"))
    assert "serving_default" in by_signature
    for execute in (run_uncompiled, lambda program: run(program, make_plan(PassChoice()))):
        outputs = {}
        for signature, feeds in by_signature.items():
            program = make_program(model, Selection(signature=signature, feeds=feeds))
            outputs |= execute(program).outputs
        assert outputs.keys() == wanted.keys()
        for key, value in wanted.items():
            np.testing.assert_allclose(outputs[key], value, 1e-4, 1e-5, err_msg=key, strict=True)


def test_partitioned_renamed_and_string_variables_get_their_values(answers):
    model, wanted = load(answers / "awkward"), np.load(answers / "awkward.npz")
    assert model.variables.keys() == wanted.keys()
    for name, value in model.variables.items():
        plain = value.astype(bytes) if value.dtype == object else value
        np.testing.assert_array_equal(plain, wanted[name], err_msg=name, strict=True)
