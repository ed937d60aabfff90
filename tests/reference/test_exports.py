"""Fixed graphs, run by the real TensorFlow."""

import json

import numpy as np
import pytest

import jitscope
from support.corpus import FORMATS, cases
from support.tensorflow import BRIDGE, tensorflow_python

pytestmark = pytest.mark.reference

CASES = cases("slice_in_loop", "slice_strided_masks", "dynamic_sequence_softmax", "model_lstm")


@pytest.mark.parametrize("case", CASES, ids=str)
def test_tensorflow_compiles_a_fixed_graph_less_and_gets_the_same_outputs(case, tmp_path):
    feeds, fetches = case.folder / "feeds.npz", case.info["fetches"]
    jitscope.save(jitscope.fix(case.path, feeds, fetch=fetches).graph, tmp_path / "fixed.pb")
    flags = [*(f"--fetch={fetch}" for fetch in fetches), "--outputs", tmp_path / "out.npz"]
    done = tensorflow_python(BRIDGE / "run_in_tensorflow.py", tmp_path / "fixed.pb", feeds, *flags)
    case.check_outputs(np.load(tmp_path / "out.npz"))
    assert 0 < json.loads(done.stdout)["compilations"] <= case.info["tf_compilations"] / 2


@pytest.mark.parametrize(
    ("model", "choice"),
    [("saved_model/model", {}), ("meta_graph/model.ckpt.meta", {"fetch": ["out:0"]})],
)
def test_an_export_carries_the_values_of_its_variables(model, choice, tmp_path):
    feeds = (FORMATS / model).parent / "feeds.npz"
    proof = jitscope.fix(FORMATS / model, feeds, **choice)
    jitscope.save(proof.graph, tmp_path / "fixed.pb")
    (fed,), (fetch,) = proof.graph.nodes_with_op("Placeholder"), proof.graph.outputs
    np.savez(tmp_path / "feeds.npz", **{f"0/{fed.name}": np.load(feeds)["0/x"]})
    flags = ["--fetch", fetch, "--outputs", tmp_path / "out.npz"]
    files = tmp_path / "fixed.pb", tmp_path / "feeds.npz"
    tensorflow_python(BRIDGE / "run_in_tensorflow.py", *files, *flags)
    expected = next(iter(proof.original.outputs.values()))
    np.testing.assert_allclose(np.load(tmp_path / "out.npz")[f"0/{fetch}"], expected, atol=1e-5)
