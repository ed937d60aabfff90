"""Seeded fuzzing: whatever the bytes, loading gives a model or a `JitscopeError`."""

import random
import shutil

import pytest

from jitscope.formats import Selection, load, opening_graph, read_feeds
from jitscope.formats.saved_model import checkpoints
from jitscope.formats.tensorflow import events
from jitscope.graph import JitscopeError
from support.corpus import FORMATS, ROOT

ROUNDS = 100


def damaged(content, seed):
    chance, content = random.Random(seed), bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 5])):
        start = chance.randrange(len(content) + 1)
        length = chance.choice([1, 1, 1, 1, 4, 100])
        match chance.choice(["overwrite", "overwrite", "fill", "remove", "repeat", "cut"]):
            case "overwrite":
                content[start : start + length] = chance.randbytes(length)
            case "fill":
                content[start : start + length] = chance.choice([b"\0", b"\xff", b"9"]) * length
            case "remove":
                del content[start : start + length]
            case "repeat":
                content[start:start] = content[start : start + length]
            case "cut":
                del content[start:]
    return bytes(content)


def refusals(path, read):
    """Each of them names a file in the folder."""
    content, count = path.read_bytes(), 0
    for seed in range(ROUNDS):
        path.write_bytes(damaged(content, seed))
        try:
            read()
        except JitscopeError as error:
            assert str(path.parent) in str(error), seed
            count += 1
    return count


@pytest.mark.parametrize(
    "source",
    [
        FORMATS / "frozen" / "model.pb",
        FORMATS / "meta_graph" / "model.ckpt.meta",
        FORMATS / "saved_model" / "model" / "saved_model.pb",
        FORMATS / "tf_pass_dump" / "mark_for_compilation.pbtxt",
        ROOT / "demo_graphs" / "nested-loops" / "model.graph",
    ],
    ids=lambda path: path.name,
)
def test_a_damaged_graph_opens_or_is_refused(source, tmp_path):
    path = shutil.copytree(source.parent, tmp_path / "copy") / source.name
    assert refusals(path, lambda: opening_graph(load(path), Selection())) > 10


@pytest.mark.parametrize("trusting", [False, True], ids=["checksums", "no checksums"])
def test_a_damaged_checkpoint_index_is_read_or_refused(trusting, tmp_path, monkeypatch):
    if trusting:  # Otherwise a checksum stops nearly all damage before the parser sees it.
        monkeypatch.setattr(checkpoints, "_verify", lambda content, expected: None)
    folder = shutil.copytree(FORMATS / "meta_graph", tmp_path / "copy")
    assert refusals(folder / "model.ckpt.index", lambda: load(folder / "model.ckpt.meta")) > 10


@pytest.mark.parametrize("name", ["events_v1", "events_v2"])
def test_a_damaged_log_is_read_or_refused(name, tmp_path):
    (path,) = shutil.copytree(FORMATS / name, tmp_path / "copy").iterdir()
    assert refusals(path, lambda: load(path)) > 10


def test_a_damaged_event_with_a_right_checksum_is_read_or_refused(tmp_path, monkeypatch):
    (log,) = (FORMATS / "events_v2").iterdir()
    path = tmp_path / "event"
    path.write_bytes(max(events._records(log), key=len))
    monkeypatch.setattr(events, "_records", lambda path: [path.read_bytes()])
    assert refusals(path, lambda: events.read_events(path, [path])) > 10


def test_a_damaged_zip_or_workload_is_read_or_refused(tmp_path):
    shutil.make_archive(tmp_path / "model", "zip", FORMATS / "saved_model" / "model")
    feeds = shutil.copy(FORMATS / "frozen" / "feeds.npz", tmp_path / "feeds.npz")
    assert refusals(tmp_path / "model.zip", lambda: load(tmp_path / "model.zip")) > 10
    assert refusals(feeds, lambda: read_feeds(feeds)) > 10


@pytest.mark.parametrize("node", [b"\x0a\x02\xff\xfe", b"\x0a\x09cut"], ids=["name", "length"])
def test_damage_in_a_node_after_the_first_is_refused_as_damage(node, tmp_path):
    path = tmp_path / "model.pb"
    content = (FORMATS / "frozen" / "model.pb").read_bytes()
    path.write_bytes(content + b"\x0a" + bytes([len(node)]) + node)
    with pytest.raises(JitscopeError, match=r"model\.pb.*damaged"):
        load(path)
