import numpy as np
import pytest

import jitscope
from jitscope.formats.tensorflow import weights
from jitscope.graph import Builder, Constant, JitscopeError
from jitscope.graph.text import parse
from support.corpus import FORMATS


@pytest.fixture(autouse=True)
def small_is_large(monkeypatch):
    monkeypatch.setattr(weights, "_LARGE_FILE_BYTES", 0)
    monkeypatch.setattr(weights, "_LARGE_BYTES", 64)


def test_large_constants_come_back_whole_from_the_graph_and_from_functions(tmp_path):
    graph = parse("function f() -> (c: i32) {\n c = Const(0)\n return c\n}")
    build, inner = Builder(graph), Constant.of(np.arange(50_000, dtype=np.int32))
    for size in (3, 100, 40_000):
        build.const(np.linspace(0, 1, size, dtype=np.float32))
    body = graph.body("f")
    function = graph.function("f").replace(
        body=body.edited([body["c"].with_attrs({"value": inner})])
    )
    graph = graph.edited(build.nodes.values()).with_functions([function])
    jitscope.save(graph, tmp_path / "model.pb")
    content = (tmp_path / "model.pb").read_bytes()
    rest, taken = weights.without_weights(content)
    assert len(rest) < 500 and len(taken) == 3
    again = jitscope.load(tmp_path / "model.pb").graph
    assert (again.nodes, again.body("f")["c"].attr("value")) == (graph.nodes, inner)
    (tmp_path / "cut.pb").write_bytes(content[:-1000])
    with pytest.raises(JitscopeError, match="cut short"):
        jitscope.load(tmp_path / "cut.pb")


@pytest.mark.parametrize("name", ["saved_model/model/saved_model.pb", "meta_graph/model.ckpt.meta"])
def test_other_messages_are_left_as_they_are(name):
    content = (FORMATS / name).read_bytes()
    assert weights.without_weights(content) == (content, {})
