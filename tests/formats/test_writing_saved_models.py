import shutil

import numpy as np
import pytest

import jitscope
from jitscope.formats import load
from jitscope.formats.tensorflow.messages import GraphDef, SavedModel
from jitscope.graph import JitscopeError
from support.corpus import EXPORTS, FORMATS

FEEDS = FORMATS / "saved_model" / "feeds.npz"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source") / "model"
    shutil.copytree(FORMATS / "saved_model" / "model", folder)
    (folder / "assets").mkdir(exist_ok=True)
    (folder / "assets" / "words.txt").write_text("a\nb\n")
    return folder


@pytest.fixture(scope="module")
def proof(source):
    return jitscope.fix(source, FEEDS)


def meta_graph(folder):
    return SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs[0]


@pytest.mark.parametrize("name", ["fixed", "fixed.zip"])
def test_the_chosen_signature_is_fixed_and_the_others_are_not(source, proof, name, tmp_path):
    jitscope.save(proof.graph, tmp_path / name)
    result = jitscope.run(tmp_path / name, FEEDS)
    assert result.compilations == proof.fixed.compilations < proof.original.compilations
    for key, value in proof.original.outputs.items():
        np.testing.assert_allclose(result.outputs[key], value, atol=1e-5)
    counts = (jitscope.explain(m, FEEDS, signature="encode") for m in (source, tmp_path / name))
    assert len({verdict.compilations for verdict in counts}) == 1


def test_all_else_is_kept_as_it_was(source, proof, tmp_path):
    jitscope.save(proof.graph, tmp_path / "fixed")
    for name in ("assets/words.txt", "variables/variables.index"):
        assert (tmp_path / "fixed" / name).read_bytes() == (source / name).read_bytes()
    before, after = meta_graph(source), meta_graph(tmp_path / "fixed")
    old, new = (list(message.graph_def.library.function) for message in (before, after))
    assert sum(function not in new for function in old) == 1
    for message in (before, after):
        message.graph_def.ClearField("library")
    assert before == after


def test_a_zipped_model_is_written_although_its_files_are_gone(source, tmp_path):
    archive = shutil.make_archive(tmp_path / "model", "zip", source)
    jitscope.save(jitscope.fix(archive, FEEDS).graph, tmp_path / "fixed")
    assert (tmp_path / "fixed" / "assets" / "words.txt").read_text() == "a\nb\n"


@pytest.mark.parametrize("name", ["x", "serving_default_x"])
@pytest.mark.parametrize("target", ["fixed", "fixed.pb", "fixed.graph"])
def test_a_workload_under_either_name_fits_any_export(proof, name, target, tmp_path):
    jitscope.save(proof.graph, tmp_path / target)
    steps = [{name: np.ones((n, 3, 3), np.float32)} for n in (1, 2, 99)]
    verdict = jitscope.explain(tmp_path / target, steps)
    assert {item for finding in verdict.findings for item in finding.inputs} == {"x"}


def test_messages_use_the_signatures_names(source, proof):
    verdict = jitscope.explain(source, FEEDS)
    assert "serving_default_" not in repr((verdict, proof.choices))
    with pytest.raises(JitscopeError, match="'x'"):
        jitscope.explain(source, [{"x": np.ones(3)}])
    settings = {"bound-shapes.dims": "serving_default_x:0=pow2"}
    *_, last = jitscope.run_passes(source, pipeline="fix", settings=settings)
    assert last.changed


def test_neither_the_source_nor_other_files_are_overwritten(source, proof, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for path, fault in [(tmp_path, "holds other files"), (source, "is an input")]:
        with pytest.raises(JitscopeError, match=fault):
            jitscope.save(proof.graph, path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
    for _ in range(2):
        jitscope.save(proof.graph, tmp_path / "fixed")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fixed", "notes.txt"]


def test_a_checkpoint_that_changed_since_the_proof_is_refused(source, tmp_path):
    copy = shutil.copytree(source, tmp_path / "model")
    graph = jitscope.fix(copy, FEEDS).graph
    (copy / "variables" / "variables.index").write_bytes(b"newer")
    with pytest.raises(JitscopeError, match="has changed since the model was opened"):
        jitscope.save(graph, tmp_path / "fixed")
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_only_a_saved_model_can_be_saved_as_one(tmp_path):
    with pytest.raises(JitscopeError, match="only a whole signature of a SavedModel"):
        jitscope.save(load("demo:moving-window").graph, tmp_path / "folder")


def test_saving_keeps_a_custom_ops_output_names_the_gradients_and_the_versions(tmp_path):
    before = GraphDef.FromString((EXPORTS / "custom_op_in_function.pb").read_bytes())
    name = before.library.function[0].signature.name
    before.library.gradient.add(function_name=name, gradient_func=name)
    before.versions.min_consumer = 12
    (tmp_path / "model.pb").write_bytes(before.SerializeToString())
    jitscope.save(load(tmp_path / "model.pb").graph, tmp_path / "again.pb")
    assert GraphDef.FromString((tmp_path / "again.pb").read_bytes()) == before
