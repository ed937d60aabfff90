import codecs
import gzip
import os
import pickle
import shutil
import stat
import zipfile

import numpy as np
import pytest

from jitscope.formats import load, read_feeds
from jitscope.formats.tensorflow.messages import GraphDef
from jitscope.graph import JitscopeError, limits
from jitscope.graph.text import parse, to_text
from jitscope.view import render_svg
from support.corpus import FORMATS, PUBLIC, needs_public

BINARY = (FORMATS / "frozen" / "model.pb").read_bytes()
TEXT = (FORMATS / "frozen" / "model.pbtxt").read_bytes()
TEXT_FORM = b"x = Placeholder(dtype=f32)\ny = Neg(x)\n"
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def zipped(path, entries):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return path


def refusal(path):
    with pytest.raises(JitscopeError) as caught:
        load(path)
    assert str(caught.value).count(str(path)) == 1
    return str(caught.value)


@pytest.mark.parametrize(
    ("name", "label", "nodes", "variables"),
    [
        ("frozen/model.pb", "GraphDef", 61, 0),
        ("frozen/model.pbtxt", "GraphDef text", 61, 0),
        ("meta_graph", "MetaGraphDef", 89, 5),
        ("meta_graph/model.ckpt", "MetaGraphDef", 89, 5),
        ("meta_graph/model.ckpt.index", "MetaGraphDef", 89, 5),
        ("meta_graph/model_text.meta", "MetaGraphDef text", 89, 5),
        ("saved_model", "SavedModel", 19, 5),
        ("saved_model/model/saved_model.pb", "SavedModel", 19, 5),
        ("saved_model_text/model", "SavedModel text", 19, 5),
        ("keras_export/model", "SavedModel", 21, 6),
        ("events_v1", "TensorBoard log", 61, 0),
        ("events_v2/events.out.tfevents.1798219482.localhost", "TensorBoard log", 26, 0),
        ("tf_pass_dump", "pass dump", 13, 0),
    ],
)
def test_each_format_opens_and_can_go_to_a_worker(name, label, nodes, variables):
    model = pickle.loads(pickle.dumps(load(FORMATS / name)))
    assert (model.format, len(model.graph), len(model.variables)) == (label, nodes, variables)


@needs_public
@pytest.mark.parametrize(
    "name",
    [
        "conv2d_text_named_pb.pb",
        "function_named_like_op.pbtxt",
        "half_plus_two_producer11.meta",
        "half_plus_two_v2_savedmodel",
        "npu_partitioned_crlf.pbtxt",
        "ssd_mobilenet_v1_no_weights.pbtxt",
    ],
)
def test_an_odd_public_file_opens_and_draws(name):
    assert 'class="title"' in render_svg(load(PUBLIC / name).graph)


@pytest.mark.parametrize("clean", [TEXT, TEXT_FORM], ids=["pbtxt", "text form"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"# ended by a carriage return\r" + text.replace(b"\n", b"\r"),
        lambda text: codecs.BOM_UTF8 + text,
        lambda text: "\n# café {\n".encode() * 500 + text + b"# the end",
    ],
)
def test_text_as_people_save_it_gives_the_same_graph_under_any_name(clean, save, tmp_path):
    saved = load(written(tmp_path / "mon modèle #2.PB", save(clean)))
    assert saved.graph.nodes == load(written(tmp_path / "clean", clean)).graph.nodes


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pb", b"", "is empty"),
        ("a.pbtxt", b" \n", "is empty"),
        ("a.graph", b"# nothing\n", "holds no nodes"),
        ("a.pb", LFS_POINTER, "git lfs pull"),
        ("a.pb", BINARY[:3000], "cut short"),
        ("a.pbtxt", TEXT[:3000], "cut short"),
        ("a.pbtxt", b'node {\n name: "a"\n attr { value { type: DT_NO } }\n}\n', "line 3"),
        ("a.pbtxt", b"node { " + b"x { " * 5000, "nests more than"),
        ("a.pbtxt", b'node { name: "a" op: "NoOp" }' * 2, "Two nodes are named 'a'"),
        ("a.pbtxt", TEXT.decode().encode("utf-16"), "Save it as UTF-8"),
        ("a.pbtxt", b"# caf\xe9\n" + TEXT, "Save it as UTF-8"),
        ("a.graph", b"x = Neg(", "Line 1"),
        ("a.pb", b"<!DOCTYPE html><html>", "web page"),
        ("a.pb", gzip.compress(BINARY, mtime=0), "Unpack it"),
        ("a.pb", b"\x89PNG\r\n\x1a\n\0\0", "not a TensorFlow graph"),
        ("a.txt", b"Dear reader,", "not a graph"),
        ("a.pb", b"\x89HDF\r\n\x1a\n\0", "model.export"),
        ("a.pb", b"\x1c\0\0\0TFL3\0\0", "TensorFlow Lite.*export"),
        ("a.pb", b"\x08\x08\x12\x02tf\x3a\x02\x12\x00", "ONNX.*export"),
        ("a.ONNX", b"\0\1\2", "ONNX.*export"),
        ("a.zip", b"PK\x03\x04 and no more", "cut short"),
        ("a.pb", (FORMATS / "keras_archive" / "model.keras").read_bytes(), "model.export"),
        ("a.npz", (FORMATS / "frozen" / "feeds.npz").read_bytes(), "as its workload"),
        ("fingerprint.pb", (FORMATS / "saved_model/model/fingerprint.pb").read_bytes(), "folder"),
        ("a.index", (FORMATS / "meta_graph/model.ckpt.index").read_bytes(), "checkpoint"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_graph_is_named_with_the_cause(name, content, cause, tmp_path):
    path = written(tmp_path / name, content)
    assert str(path) in refusal(path)
    with pytest.raises(JitscopeError, match=cause):
        load(path)


def test_a_missing_file_a_pipe_and_an_empty_folder_are_refused(tmp_path):
    assert "holds no graph" in refusal(tmp_path)
    assert "no such file" in refusal(tmp_path / "absent" / "model.pb")
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in refusal(tmp_path / "pipe")


def test_a_folder_with_two_graphs_names_both():
    assert "'model.pb' and 'model.pbtxt'" in refusal(FORMATS / "frozen")


def test_a_serving_folder_opens_its_latest_version(tmp_path):
    shutil.copytree(FORMATS / "saved_model" / "model", tmp_path / "9")
    shutil.copytree(FORMATS / "keras_export" / "model", tmp_path / "10")
    assert load(tmp_path).name == "10"


def test_a_folder_with_a_demo_file_opens_as_that_demo(tmp_path):
    written(tmp_path / "mine" / "model.graph", TEXT_FORM)
    written(tmp_path / "mine" / "demo.toml", b'title = "Mine"\ninputs = ["x=[3]"]\n')
    assert load(tmp_path).inputs == ("x=[3]",)


def test_a_zip_opens_as_its_folder_does_whatever_the_case_and_slashes(tmp_path):
    folder = FORMATS / "saved_model" / "model"
    files = {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
    entries = {f"m/{name.upper()}".replace("/", "\\"): data for name, data in files.items()}
    model = load(zipped(tmp_path / "m.zip", entries | {"__MACOSX/m/saved_model.pb": b"\0"}))
    np.testing.assert_equal(dict(model.variables), dict(load(folder).variables))


def test_a_fault_in_a_zip_is_named_by_the_zip(tmp_path):
    path = zipped(tmp_path / "m.zip", {"inner/a.pb": b""})
    assert refusal(path).startswith(f"{path / 'inner' / 'a.pb'} is empty")


@pytest.mark.parametrize("name", ["../a.pb", "b/../../a.pb", "/a.pb", "..\\a.pb", "C:\\a.pb"])
def test_a_zip_cannot_write_outside_its_folder(name, tmp_path):
    assert "leads out of its folder" in refusal(zipped(tmp_path / "m.zip", {name: BINARY}))


def test_a_link_or_a_zip_in_a_zip_is_refused(tmp_path):
    link = zipfile.ZipInfo("a.pb")
    link.external_attr = stat.S_IFLNK << 16
    target = str(written(tmp_path / "elsewhere.pb", BINARY))
    assert "is a link" in refusal(zipped(tmp_path / "link.zip", {link: target}))
    inner = zipped(tmp_path / "inner.zip", {"a.pb": BINARY}).read_bytes()
    assert "zip inside a zip" in refusal(zipped(tmp_path / "outer.zip", {"a.zip": inner}))


@pytest.mark.parametrize(
    ("limit", "name"),
    [
        ("MAX_FILE_BYTES", "frozen/model.pb"),
        ("MAX_TEXT_BYTES", "frozen/model.pbtxt"),
        ("MAX_NODES", "frozen/model.pb"),
        ("MAX_TENSOR_BYTES", "meta_graph"),
        ("MAX_UNPACKED_BYTES", "meta_graph"),
    ],
)
def test_a_file_over_a_limit_is_refused(limit, name, monkeypatch):
    monkeypatch.setattr(limits, limit, 10)
    assert "over the limit" in refusal(FORMATS / name)


@pytest.mark.parametrize("limit", ["MAX_UNPACKED_BYTES", "MAX_FILES"])
def test_a_zip_or_a_workload_over_a_limit_is_refused(limit, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, limit, 1)
    assert "over the limit" in refusal(zipped(tmp_path / "m.zip", {"a.pb": BINARY, "b": b""}))
    with pytest.raises(JitscopeError, match=r"feeds\.npz.*over the limit"):
        read_feeds(FORMATS / "frozen" / "feeds.npz")


def test_a_huge_constant_prints_and_compares_but_does_not_expand():
    graph = parse("a = Const(f32[1000000,1000000]{1})\nb = Const(f32[1000000,1000000]{1,1})")
    a, b = (node.attr("value") for node in graph)
    assert a == b
    assert "f32[1000000,1000000]{1.0}" in to_text(graph)
    with pytest.raises(JitscopeError, match=r"f32\[1000000,1000000\] takes .* over the limit"):
        _ = a.array


def test_nodes_with_equal_attributes_share_them(tmp_path):
    message = GraphDef()
    for name, dtype in {"a": 1, "b": 1, "c": 3}.items():
        message.node.add(name=name, op="Placeholder").attr["dtype"].type = dtype
    a, b, c = load(written(tmp_path / "a.pb", message.SerializeToString())).graph
    assert a.attrs is b.attrs
    assert (str(a.attr("dtype")), str(c.attr("dtype"))) == ("float32", "int32")


@pytest.mark.parametrize(("content", "cause"), [(b"", "is empty"), (LFS_POINTER, "git lfs pull")])
def test_a_stand_in_for_a_workload_is_named_too(content, cause, tmp_path):
    with pytest.raises(JitscopeError, match=cause):
        read_feeds(written(tmp_path / "feeds.npz", content))
