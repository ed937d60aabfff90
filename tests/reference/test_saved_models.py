"""SavedModels and checkpoints that TensorFlow wrote give its own values."""

from pathlib import Path

import numpy as np
import pytest

import jitscope
from jitscope.formats import Selection, load, make_program
from jitscope.graph.functions import reachable_functions
from jitscope.passes import PassChoice, make_plan
from jitscope.runtime import run, run_uncompiled
from support.corpus import PUBLIC, needs_public
from support.tensorflow import tensorflow_python

pytestmark = pytest.mark.reference

MODELS = ["keras_lstm_savedmodel", "half_plus_two_v2_savedmodel", "regression_v1_savedmodel"]
WITH_DEBUG_INFO = """import tensorflow as tf
@tf.function(input_signature=[tf.TensorSpec([None, 4], name="x")])
def serve(x):
    h = tf.exp(x) * 2
    h = tf.tanh(h)
    return tf.sin(h) + x
options = tf.saved_model.SaveOptions(save_debug_info=True)
tf.saved_model.save(tf.Module(), "model", serve, options)
"""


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


def test_debug_info_gives_a_node_its_line_and_a_fixed_model_keeps_it(tmp_path):
    (tmp_path / "model.py").write_text(WITH_DEBUG_INFO)
    tensorflow_python(tmp_path / "model.py", cwd=tmp_path)
    workload = [{"x": np.ones((size, 4), np.float32)} for size in (2, 3, 5)]
    jitscope.save(jitscope.fix(tmp_path / "model", workload).graph, tmp_path / "fixed")
    for name in ("model", "fixed"):
        graph = jitscope.run_passes(tmp_path / name, workload)[0].before
        bodies = (graph, *map(graph.body, reachable_functions(graph, graph)))
        lines = {node.origin.source for body in bodies for node in body.nodes_with_op("Tanh")}
        assert lines == {(str(tmp_path / "model.py"), 5, "serve")}
