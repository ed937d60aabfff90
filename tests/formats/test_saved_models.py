import shutil

import numpy as np
import pytest

from jitscope.formats import (
    Model,
    Selection,
    Signature,
    load,
    make_program,
    opening_graph,
    read_feeds,
)
from jitscope.formats.tensorflow.messages import MetaGraphDef, SavedModel
from jitscope.graph import JitscopeError, TensorRef
from jitscope.graph.text import parse
from jitscope.graph.validation import find_problems
from jitscope.runtime import run_uncompiled
from support.corpus import FORMATS

DATA = "model.ckpt.data-00000-of-00001"


@pytest.fixture
def training(tmp_path):
    return shutil.copytree(FORMATS / "meta_graph", tmp_path / "training")


def signature_graph(text):
    signature = Signature({"x": TensorRef("x")}, {"y": TensorRef("call")})
    return opening_graph(Model("m", "SavedModel", parse(text), {"only": signature}), Selection())


@pytest.mark.parametrize(
    ("name", "signature"),
    [
        ("meta_graph/model.ckpt.meta", None),
        ("saved_model/model", "serving_default"),
        ("saved_model_text/model", "encode"),
        ("keras_export/model", "serve"),
    ],
)
def test_saved_values_give_tensorflows_outputs(name, signature):
    folder = (FORMATS / name).parent
    selection = Selection(
        () if signature else ["out:0"], signature, read_feeds(folder / "feeds.npz")
    )
    outputs = run_uncompiled(make_program(load(FORMATS / name), selection)).outputs
    expected = np.load(folder / "expected.npz")
    assert len(outputs) == 6
    for key, value in outputs.items():
        np.testing.assert_allclose(value, expected[key], 1e-4, 1e-5, strict=True)


def test_a_saved_model_opens_on_its_signatures_own_ops():
    model = load(FORMATS / "keras_export" / "model")
    graph = opening_graph(model, Selection())
    assert list(model.signatures) == ["serve", "serving_default"]
    assert graph["sequential/dense/MatMul"].op == "MatMul"
    assert [node.name for node in graph.nodes_with_op("Placeholder")] == ["x"]
    assert not graph.nodes_with_op("StatefulPartitionedCall")
    assert not find_problems(graph)


@pytest.mark.parametrize(
    "fetch", ["sequential/dense/MatMul", "sequential/dense/bias/Read/ReadVariableOp"]
)
def test_a_fetch_may_be_inside_the_signature_or_outside_it(fetch):
    selection = Selection([fetch], inputs=["x=[2,4,3]"], steps=1)
    program = make_program(load(FORMATS / "keras_export" / "model"), selection)
    assert run_uncompiled(program).outputs[f"0/{fetch}"].shape[-1] == 2


def test_an_inlined_body_keeps_its_order_and_its_side_effects():
    graph = signature_graph("""
        x = Placeholder(dtype=f32)
        ready = NoOp()
        call = StatefulPartitionedCall(x, ^ready, f=@f)
        return call
        function f(a: f32) -> (r: f32) {
          x = Neg(a)
          check = CheckNumerics(x, message="")
          return x, ^check
        }
    """)
    assert (graph["x_1"].inputs, graph["x_1"].controls) == ((TensorRef("x"),), ("ready",))
    assert graph["call"].inputs == (TensorRef("x_1"),)
    assert "check" in graph["call"].controls


def test_a_nested_calls_body_waits_for_the_outer_calls_control_inputs():
    graph = signature_graph("""
        x = Placeholder(dtype=f32)
        ready = NoOp()
        call = StatefulPartitionedCall(x, ^ready, f=@outer)
        function outer(a: f32) -> (r: f32) {
          negated = Neg(a)
          nested = StatefulPartitionedCall(negated, f=@inner)
          return nested
        }
        function inner(a: f32) -> (r: f32) {
          one = Const(1.0)
          return one
        }
    """)
    assert graph["one"].controls == ("ready",)


@pytest.mark.parametrize(
    ("attrs", "body"), [(", _XlaMustCompile=true", "Neg(a)"), ("", "PartitionedCall(a, f=@f)")]
)
def test_a_compiled_or_recursive_call_stays_a_call(attrs, body):
    graph = signature_graph(f"""
        x = Placeholder(dtype=f32)
        call = PartitionedCall(x, f=@f{attrs})
        function f(a: f32) -> (r: f32) {{
          r = {body}
          return r
        }}
    """)
    assert len(graph.nodes_with_op("PartitionedCall")) == 1


def test_the_serving_graph_is_taken_unless_the_path_names_tags(tmp_path):
    message = SavedModel()
    for tags in (["train"], ["serve", "gpu"], ["serve"]):
        meta_graph = message.meta_graphs.add()
        meta_graph.meta_info_def.tags.extend(tags)
        meta_graph.graph_def.node.add(name="_".join(tags), op="NoOp")
    (tmp_path / "saved_model.pb").write_bytes(message.SerializeToString())
    assert list(load(tmp_path).graph.nodes) == ["serve"]
    assert "'gpu,serve', 'serve' and 'train'" in load(tmp_path).notes[0]
    assert list(load(f"{tmp_path}#gpu,serve").graph.nodes) == ["serve_gpu"]
    with pytest.raises(JitscopeError, match="no graph has the tags 'tpu'"):
        load(f"{tmp_path}#tpu")


def test_without_a_checkpoint_the_model_says_that_values_are_seeded(training):
    (training / "model.ckpt.index").unlink()
    model = load(training / "model.ckpt.meta")
    assert not model.variables
    assert "seeded" in model.notes[0]


def test_a_checkpoint_path_in_a_file_never_leaves_the_folder(training):
    inner = training / "inner"
    inner.mkdir()
    shutil.copy(training / "model.ckpt.meta", inner / "other.meta")
    for path in ("../model.ckpt", training / "model.ckpt"):
        (inner / "checkpoint").write_text(f'model_checkpoint_path: "{path}"')
        assert not load(inner).variables


def test_a_checkpoint_path_from_another_machine_is_looked_for_in_the_folder(training):
    (training / "checkpoint").write_text(r'model_checkpoint_path: "C:\\runs\\model.ckpt"')
    assert len(load(training / "model_text.meta").variables) == 5


def test_a_value_of_another_shape_is_left_out_with_a_note(training):
    path = training / "model.ckpt.meta"
    message = MetaGraphDef.FromString(path.read_bytes())
    kernel = next(node for node in message.graph_def.node if node.name == "head_kernel")
    kernel.attr["shape"].shape.dim[0].size += 1
    path.write_bytes(message.SerializeToString())
    model = load(path)
    assert len(model.variables) == 4
    assert "1 variable, such as 'head_kernel'" in model.notes[0]


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        (DATA, lambda content: content[:-4], "cut short"),
        (DATA, lambda content: b"?" + content[1:], "checksum"),
        (DATA, lambda content: b"version https://git-lfs.github.com/spec/v1", "LFS"),
        ("model.ckpt.index", lambda content: content[:-4], "cut short"),
    ],
)
def test_a_damaged_checkpoint_is_named(name, damage, cause, training):
    (training / name).write_bytes(damage((training / name).read_bytes()))
    with pytest.raises(JitscopeError, match=f"{name} .*{cause}"):
        load(training)
