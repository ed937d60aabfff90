"""Graphs after space-to-batch, run by the real TensorFlow."""

import numpy as np
import pytest

from jitscope.cli import main
from support.corpus import cases
from support.tensorflow import serve

pytestmark = pytest.mark.reference

STEP = 2


@pytest.mark.parametrize(
    "case", cases("conv_3d", "conv_backprop_input", "conv_norm_pool_residual"), ids=str
)
def test_tensorflow_compiles_a_converted_graph_and_gets_the_same_outputs(case, tmp_path):
    graph, feeds = tmp_path / "split.pb", tmp_path / "feeds.npz"
    fetches = [f"--fetch={fetch}" for fetch in case.info["fetches"]]
    flags = ["--feeds", case.folder / "feeds.npz", "--also", "space-to-batch", "--step", STEP]
    with pytest.raises(SystemExit, match="0"):
        main([str(word) for word in ("passes", case.path, *fetches, *flags, "-o", graph)])
    assert b"/halo/" in graph.read_bytes()
    np.savez(feeds, **{f"0/{name}": x for name, x in case.program.workload.steps[STEP].items()})
    found, compilations = serve(graph, feeds, tmp_path, *fetches)
    assert compilations == 1
    expected = np.load(case.folder / "expected.npz")
    for fetch in case.info["fetches"]:
        np.testing.assert_allclose(
            found[f"0/{fetch}"], expected[f"{STEP}/{fetch}"], case.info["rtol"], case.info["atol"]
        )
