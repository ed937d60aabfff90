import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jitscope.formats import Model, Selection, make_program, read_feeds, require_workload
from jitscope.graph import JitscopeError
from jitscope.graph.text import parse

MODEL = Model(
    "model",
    "text form",
    parse("""
        tokens = Placeholder(dtype=i32, shape=[?,?])
        mask = Placeholder(dtype=f32, shape=[?,?])
        floats = Cast(tokens, DstT=f32)
        out = Mul(floats, mask)
    """),
)
STEP = {"0/tokens": np.int32([[1, 2]]), "0/mask": np.float32([[1, 0]])}


def steps_of(**selection):
    return make_program(MODEL, Selection(**selection)).workload.steps


def test_a_spec_gives_its_type_sizes_and_values_and_the_same_again_for_a_seed():
    spec = {"inputs": ["tokens=int32[4,8..64]:0..31"], "steps": 30}
    tokens = [step["tokens"] for step in steps_of(**spec)]
    assert {array.dtype for array in tokens} == {np.dtype("int32")}
    assert all(array.shape[0] == 4 and 8 <= array.shape[1] <= 64 for array in tokens)
    assert len({array.shape for array in tokens}) > 10
    assert set(np.concatenate(tokens, axis=1).flat) == set(range(32))
    np.testing.assert_array_equal(steps_of(**spec)[7]["tokens"], tokens[7])
    assert steps_of(**spec, seed=1)[7]["tokens"].tobytes() != tokens[7].tobytes()


def test_an_input_left_out_follows_the_others_and_is_reported():
    program = make_program(MODEL, Selection(inputs=["tokens = i32[ 4, 8..64 ]"]))
    assert all(step["mask"].shape == step["tokens"].shape for step in program.workload.steps)
    assert program.notes == (
        "'mask' was not described, so it is fed as mask=float32[4,8..64]:-1..1.",
    )


def test_alternatives_are_taken_in_turn_and_named_sizes_agree():
    steps = steps_of(inputs=["tokens=[1,n=2|5]:7|8|9", "mask=[1,n]"], steps=3)
    assert [step["tokens"].tolist() for step in steps] == [[[7] * 2], [[8] * 5], [[9] * 2]]
    assert [step["mask"].shape for step in steps] == [(1, 2), (1, 5), (1, 2)]


def test_feeding_a_tensor_cuts_off_what_lies_before_it():
    program = make_program(MODEL, Selection(inputs=["floats:0=f32[2,3]"]))
    assert program.graph["floats"].op == "Placeholder"
    assert set(program.workload.steps[0]) == {"floats", "mask"}


def test_feeds_as_python_saves_them_equal_clean_ones():
    loose = {"0/tokens:0": np.array([[1, 2]]), "0/mask": np.array([[1.0, 0.0]])}
    for name, value in steps_of(feeds=loose)[0].items():
        np.testing.assert_array_equal(value, STEP[f"0/{name}"], strict=True)


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"feeds": {"0/tokens": STEP["0/tokens"]}}, "Step 0 does not feed 'mask'"),
        ({"feeds": STEP | {"0/tokens": np.float32([[1]])}}, "'tokens' a float32.*Convert"),
        ({"feeds": STEP | {"0/tokens": np.int64([[2**40]])}}, "do not fit in int32"),
        ({"feeds": STEP | {"0/mask": np.float32([1])}}, r"takes f32\[\?,\?\]"),
        ({"feeds": STEP | {"0/token": STEP["0/tokens"]}}, "Did you mean 'tokens'"),
        ({"feeds": STEP | {"0/mask:0": STEP["0/mask"]}}, "two names"),
        ({"feeds": STEP | {"2/mask": STEP["0/mask"]}}, "no step 1"),
        ({"feeds": {"tokens": STEP["0/tokens"]}}, "has no step number"),
        ({"feeds": STEP, "steps": 2}, "not both"),
        ({"fetches": ["out:1"]}, "Cannot fetch 'out:1'"),
        ({"inputs": ["tokens"]}, "Write it like"),
        ({"inputs": ["tokens=int33[2,2]"]}, "'int33' is not an element type"),
        ({"inputs": ["tokens=[2,9..3]"]}, "not a range from low to high"),
        ({"inputs": ["mask=[2,2]:0...9"]}, "three dots"),
        ({"inputs": ["tokens=[2,n]"]}, "'n' has no range"),
        ({"inputs": ["tokens=[2,2]:0.5"]}, "do not fit int32"),
        ({"inputs": ["tokens=[999999,999999]"]}, "smaller sizes"),
        ({"steps": 0}, "not 0"),
    ],
)
def test_a_bad_workload_is_refused_with_its_cause(selection, message):
    with pytest.raises(JitscopeError, match=message):
        steps_of(**selection)


def test_running_without_a_workload_suggests_one():
    with pytest.raises(JitscopeError, match=r"'tokens' and 'mask'.*--input 'tokens=int32\[2,2\]"):
        require_workload(make_program(MODEL, Selection()))


def test_a_workload_file_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "feeds.npz", **{"0/x": np.array([{}], object)})
    with pytest.raises(JitscopeError, match="not objects"):
        read_feeds(tmp_path / "feeds.npz")


@pytest.mark.parametrize("length", [1, 30, 200])
def test_a_cut_workload_file_is_named(tmp_path, length):
    path = tmp_path / "feeds.npz"
    np.savez(path, **STEP)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(JitscopeError, match=r"feeds\.npz is not an \.npz file, or is cut short"):
        read_feeds(path)


pieces = ["i32", "f32", "bool", *"[],:|=n- ", "..", "2", "0", "1e400", "nan", "0.5", "9" * 19]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(pieces), max_size=6), st.sampled_from(["{}", "[2,{}]", "[1,1]:{}"]))
def test_any_spec_gives_a_workload_or_a_message(parts, frame):
    try:
        steps = steps_of(inputs=["mask=" + frame.format("".join(parts))], steps=1)
    except JitscopeError as error:
        assert str(error).endswith(".")
    else:
        assert steps[0]["mask"].ndim == 2
