"""Models that others wrote give TensorFlow's outputs, on the host and compiled."""

import numpy as np
import pytest

from jitscope.formats import Selection, load, make_program
from jitscope.formats.tensorflow.messages import GraphDef
from jitscope.passes.plan import PassChoice, make_plan
from jitscope.runtime import run, run_uncompiled
from support.corpus import PUBLIC, needs_public
from support.tensorflow import BRIDGE, tensorflow_python

pytestmark = [pytest.mark.reference, needs_public]

MODELS = {
    "kws_ds_cnn_frozen.pb": ("Mfcc", (1, 49, 10), 10, ["labels_softmax:0"]),
    "kws_crnn_frozen.pb": ("Mfcc", (1, 49, 10), 10, ["labels_softmax:0"]),
    "face_detector_uint8.pb": (
        "data",
        (1, 300, 300, 3),
        128,
        ["mbox_loc:0", "mbox_conf_softmax:0"],
    ),
}
"""For each file: the node to feed, the feed's shape and largest magnitude, and the fetches."""


def without_denormal_steps(path):
    """The graph with each range's end of 1e-38 set to 0.

    The face detector quantises all-zero weights to the range [0, 1e-38]. TensorFlow flushes the
    step of that range to zero and divides by it, so that every output is NaN.
    """
    graph = GraphDef.FromString(path.read_bytes())
    ends = {node.input[2] for node in graph.node if node.op == "Dequantize"}
    for node in graph.node:
        if node.name in ends:
            tensor = node.attr["value"].tensor
            (end,) = tensor.float_val or np.frombuffer(tensor.tensor_content, np.float32)
            if abs(end) < 1e-37:
                tensor.ClearField("tensor_content")
                tensor.float_val[:] = [0]
    return graph.SerializeToString()


@pytest.mark.parametrize("name", MODELS)
def test_a_public_model_gives_tensorflows_outputs(name, tmp_path):
    fed, shape, limit, fetches = MODELS[name]
    feeds = {f"0/{fed}": np.random.default_rng(0).uniform(-limit, limit, shape).astype(np.float32)}
    np.savez(tmp_path / "feeds.npz", **feeds)
    (tmp_path / "graph.pb").write_bytes(without_denormal_steps(PUBLIC / name))
    # With --child the script runs the graph itself, on TensorFlow's own kernels and without XLA.
    tensorflow_python(
        BRIDGE / "run_in_tensorflow.py",
        *("graph.pb", "feeds.npz", "--outputs=wanted.npz", "--child"),
        *(f"--fetch={fetch}" for fetch in fetches),
        cwd=tmp_path,
    )
    program = make_program(load(str(PUBLIC / name)), Selection(fetches, feeds=feeds))
    compiled = run(program, make_plan(PassChoice()))
    assert compiled.compilations > 0
    with np.load(tmp_path / "wanted.npz") as wanted:
        for result in (run_uncompiled(program), compiled):
            assert result.outputs.keys() == wanted.keys()
            for key, value in result.outputs.items():
                assert np.isfinite(value).all()
                np.testing.assert_allclose(value, wanted[key], 1e-4, 1e-4, strict=True)
