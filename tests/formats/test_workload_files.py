"""Workloads that come with a graph, that are no inputs, or that go by a signature's names."""

import dataclasses
import shutil

import numpy as np
import pytest

from jitscope.formats import (
    Model,
    Selection,
    Signature,
    load,
    make_program,
    needed_inputs,
    read_feeds,
    require_workload,
)
from jitscope.formats.workloads.found import MOST_FILES
from jitscope.formats.workloads.specs import default_spec
from jitscope.graph import JitscopeError, TensorRef
from jitscope.graph.text import parse
from support.corpus import FORMATS

SAVED = FORMATS / "saved_model"


@pytest.fixture
def folder(tmp_path):
    """A SavedModel in `model`, beside `feeds.npz` and `expected.npz`."""
    return shutil.copytree(SAVED, tmp_path / "export")


def program_of(path, **selection):
    return make_program(load(path), Selection(**selection))


@pytest.mark.parametrize("is_zipped", [False, True])
def test_the_one_file_that_fits_is_the_workload(folder, is_zipped):
    program = program_of(shutil.make_archive(folder, "zip", folder) if is_zipped else folder)
    feeds = read_feeds(SAVED / "feeds.npz")
    assert (program.workload.file, len(program.workload)) == ("feeds.npz", len(feeds))
    np.testing.assert_array_equal(program.workload.steps[3]["x"], feeds["3/x"])
    assert program.notes == (
        "The workload is 'feeds.npz', which came with the graph. 'expected.npz' would not fit it.",
    )


def test_a_workload_that_was_asked_for_wins(folder):
    program = program_of(folder, inputs=["x=[2,5,3]"], steps=2)
    assert (program.workload.file, len(program.workload), program.notes) == ("", 2, ())


def test_two_files_that_fit_are_named_and_neither_is_used(folder):
    shutil.copy(folder / "feeds.npz", folder / "model" / "More.NPZ")
    program = program_of(folder)
    assert not program.workload
    assert program.notes[0].startswith("'feeds.npz' and 'model/More.NPZ' each fit")


def test_a_file_that_is_not_used_is_named_with_the_cause(folder):
    (folder / "feeds.npz").write_bytes((SAVED / "feeds.npz").read_bytes()[:200])
    np.savez(folder / "weights.npz", kernel=np.ones(3))
    program = program_of(folder)
    assert not program.workload
    expected, cut, weights = program.notes
    assert expected.startswith("'expected.npz' is not used. The workload gives what the graph")
    assert "cut short" in cut and weights.startswith("'weights.npz' is not used: it has no keys")


def test_a_models_assets_and_what_lies_outside_its_folder_are_no_workloads(folder):
    (folder / "model" / "assets").mkdir(exist_ok=True)
    shutil.copy(folder / "feeds.npz", folder / "model" / "assets")
    program = program_of(folder / "model")
    assert not program.workload and not program.notes


def test_a_data_set_is_only_counted(folder):
    for number in range(MOST_FILES):
        (folder / f"{number}.npz").touch()
    assert f"{MOST_FILES + 2} .npz files" in program_of(folder).notes[0]


@pytest.mark.parametrize(
    ("graph", "output"),
    [("saved_model/model", "serving_default/out"), ("frozen/model.pb", "out:0")],
)
def test_expected_outputs_are_refused_as_a_workload(graph, output):
    feeds = read_feeds((FORMATS / graph).parent / "expected.npz")
    with pytest.raises(JitscopeError, match=f"computes, .*'{output}'.* feeds 'x'"):
        program_of(FORMATS / graph, feeds=feeds)


def test_an_input_may_be_fetched_and_one_of_two_results_fed():
    model = Model("m", "", parse("x = Placeholder(dtype=f32)\na = Neg(x)\nb = Add(a, x)"))
    one = np.float32(1)
    for fetches, names in ((["x"], ["x"]), (["a", "b"], ["x", "a"])):
        feeds = {f"0/{name}": np.asarray(one) for name in names}
        assert list(make_program(model, Selection(fetches, feeds=feeds)).workload.steps[0]) == names


@pytest.mark.parametrize("reader", [load, read_feeds])
def test_a_single_array_is_told_from_a_workload(tmp_path, reader):
    np.save(tmp_path / "x.npy", np.ones(3))
    with pytest.raises(JitscopeError, match=r"x\.npy is one NumPy array.*numpy\.savez"):
        reader(tmp_path / "x.npy")


def test_another_signatures_tensor_is_refused_with_the_name_to_use():
    with pytest.raises(JitscopeError, match=r"'serving_default_x'.*It takes 'x'\."):
        program_of(SAVED / "model", signature="encode", inputs=["serving_default_x=[2,5,3]"])


def test_a_signatures_name_is_used_even_if_no_node_can_have_it():
    graph = parse(
        "serving_default_a = Placeholder(dtype=f32, shape=[?])\ny = Neg(serving_default_a)"
    )
    signature = Signature({"a b": TensorRef("serving_default_a")}, {"y": TensorRef("y")})
    model = dataclasses.replace(Model("m", "", graph), signatures={"serving_default": signature})
    [spec] = map(default_spec, needed_inputs(model, Selection()))
    assert spec == "a b=float32[2]:-1..1"
    assert make_program(model, Selection(inputs=[spec])).labels == {"serving_default_a": "a b"}
    with pytest.raises(JitscopeError, match="Nothing feeds 'a b'"):
        require_workload(make_program(model, Selection()))
    with pytest.raises(JitscopeError, match="feeds 'a b' a float32"):
        make_program(model, Selection(inputs=["a b=[2,2]"]))
