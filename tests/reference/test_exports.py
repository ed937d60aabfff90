"""Fixed GraphDefs, run by the real TensorFlow."""

import numpy as np
import pytest

import jitscope
from jitscope import load
from support.corpus import EXPORTS, FORMATS, cases
from support.programs import OPTIONAL_INPUTS, rows
from support.tensorflow import Calls, serve

pytestmark = pytest.mark.reference

CASES = cases("const_transpose_axes", "slice_in_loop", "frames_while_gradient", "model_lstm")


@pytest.mark.parametrize("settings", ["plain", "auto-jit", "grappler-off"])
@pytest.mark.parametrize("case", CASES, ids=str)
def test_tensorflow_compiles_a_fix_as_predicted_under_any_settings(case, settings, tmp_path):
    feeds, fetches = case.folder / "feeds.npz", case.info["fetches"]
    proof = jitscope.fix(case.path, feeds, fetch=fetches)
    jitscope.save(proof.graph, tmp_path / "fixed.pb")
    flags = [*(f"--fetch={fetch}" for fetch in fetches), "--settings", settings]
    outputs, compilations = serve(tmp_path / "fixed.pb", feeds, tmp_path, *flags)
    case.check_outputs(outputs)
    assert compilations == proof.fixed.compilations <= case.info["tf_compilations"] / 2


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    calls = Calls(tmp_path_factory.mktemp("exports"))

    def add(name, source, workload, fetches, later, **options):
        proof = jitscope.fix(source, workload, **options)
        assert proof.gains
        jitscope.save(proof.graph, calls.add(name, fetches, later))

    batches = [{"x": rows(n)} for n in (2, 3, 6)]
    add("nan", EXPORTS / "argmax_nan.graph", batches, ["out:0"], [{"x": _ending_in_nan()}])
    shifts = [{"x": rows(3), "s": np.ones(shape, np.float32)} for shape in ([4], [2, 1, 4])]
    workload = [step | {"s": shifts[0]["s"]} for step in batches]
    add("rank", EXPORTS / "unknown_rank.graph", workload, ["out:0"], shifts)
    (text := calls.folder / "optional.graph").write_text(OPTIONAL_INPUTS)
    given = [{}, {"k": 1}, {"mask": np.zeros((3, 4), np.float32)}]
    add("optional", text, batches, ["best:0"], [{"x": rows(3)} | more for more in given])
    x = np.load(FORMATS / "saved_model" / "feeds.npz")["0/x"]
    named = [{"x": x}, {"serving_default_x": x}]
    model = FORMATS / "saved_model" / "model", FORMATS / "saved_model" / "feeds.npz"
    add("signature", *model, load(model[0]).signatures["serving_default"].outputs.values(), named)
    model = FORMATS / "meta_graph" / "model.ckpt.meta", FORMATS / "meta_graph" / "feeds.npz"
    add("checkpoint", *model, ["out:0"], [{"x": np.load(model[1])["0/x"]}], fetch=["out:0"])
    return {name: outputs for name, (outputs, _) in calls.run().items()}


def _ending_in_nan():
    x = rows(3)
    x[-1] = np.nan
    return x


def test_an_index_is_never_in_the_padding_behind_a_nan(answers):
    expected = np.nanargmax(-np.sin(np.tanh(_ending_in_nan())), 0)
    assert answers["nan"][0][0].tolist() == expected.tolist()


def test_a_rank_that_the_fix_assumed_is_checked(answers):
    usual, other = answers["rank"]
    np.testing.assert_allclose(usual[0], (np.sin(np.tanh(rows(3))) + 1).sum(0), 1e-5)
    assert "of rank 1, but its rank is] [3]" in other


def test_optional_inputs_can_still_be_fed(answers):
    default, one, masked = (outputs[0] for outputs in answers["optional"])
    assert (default.shape, one.shape) == ((3, 2), (3, 1))
    np.testing.assert_allclose(one, default[:, :1])
    assert default.any() and not masked.any()


@pytest.mark.parametrize(
    ("name", "folder"), [("signature", "saved_model"), ("checkpoint", "meta_graph")]
)
def test_an_export_carries_its_variables_and_takes_each_name_of_its_inputs(answers, name, folder):
    expected = np.load(FORMATS / folder / "expected.npz")
    key = min(key for key in expected if key.startswith(("0/serving_default/", "0/out")))
    for outputs in answers[name]:
        assert not isinstance(outputs, str), outputs
        np.testing.assert_allclose(outputs[0], expected[key], atol=1e-5)
