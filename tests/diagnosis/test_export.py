import numpy as np
import pytest

import jitscope
from jitscope import runtime
from jitscope.diagnosis import exported, save
from jitscope.diagnosis.export import encapsulated, export_notes
from jitscope.diagnosis.proof import Reference
from jitscope.formats import Selection, load, make_program, read_feeds
from jitscope.graph import JitscopeError
from jitscope.graph.attributes import KEPT_CHECK
from jitscope.graph.text import parse
from jitscope.graph.validation import find_problems
from support.corpus import EXPORTS, FORMATS, Case
from support.padded_graphs import PaddedGraph, fixed
from support.programs import OPTIONAL_INPUTS, program_of, rows

BATCHES = [{"x": rows(n)} for n in (2, 3, 6)]


@pytest.fixture
def reopened(tmp_path):
    """A program's fix as a file, and a function that runs that on one step."""

    def reopen(program):
        save(fixed(program)[1], tmp_path / "fixed.pb")
        fetch = list(map(str, program.graph.outputs))

        def call(**feeds):
            result = jitscope.run(tmp_path / "fixed.pb", [feeds], fetch=fetch)
            return [result.outputs[f"0/{name}"] for name in fetch]

        return load(tmp_path / "fixed.pb").graph, call

    return reopen


def test_each_cluster_is_a_function_that_must_be_compiled(reopened):
    graph, _ = reopened(Case("frames_while_gradient").program)
    calls = graph.nodes_with_op("StatefulPartitionedCall")
    assert len(calls) == 3 and not graph.clusters and not find_problems(graph)
    assert all(node.attrs["_XlaAlreadyClustered"] for node in graph)
    for call in calls:
        attrs = graph.functions[call.attr("f").name].attrs
        assert call.attrs["_XlaMustCompile"] and attrs["_XlaMustCompile"] and attrs["_noinline"]


def test_functions_that_differ_have_different_names():
    def names(op):
        program = program_of(OPTIONAL_INPUTS.replace("Exp", op), BATCHES)
        return set(encapsulated(fixed(program)[1]).functions)

    assert names("Exp") == names("Exp") != names("Cos")


def test_a_file_whose_clusters_are_labels_opens_with_them_and_is_saved_as_functions(tmp_path):
    text = """
        x = Placeholder(dtype=f32, shape=[?,4], _XlaAlreadyClustered=true)
        y = Unpack(x, num=4, axis=1, _XlaCluster="c", _XlaAlreadyClustered=true)
    """
    assert jitscope.explain(parse(text), BATCHES).compilations == 3
    jitscope.save(parse(text), tmp_path / "again.pb")
    result = jitscope.run(tmp_path / "again.pb", BATCHES, fetch=["y:2"])
    assert result.compilations == 3
    assert result.outputs["0/y:2"].tolist() == rows(2)[:, 2].tolist()


def test_clusters_inside_a_call_that_stays_one_are_compiled_too(reopened):
    text = """
        x = Placeholder(dtype=f32, shape=[?,4])
        y = StatefulPartitionedCall(x, f=@layer, Tout=[f32])
        function layer(x: f32) -> (y: f32) {
            finite = CheckNumerics(x, message="")
            a = Tanh(finite)
            b = Sin(a)
            c = Cos(b)
            y = Exp(c)
            return y
        }
    """
    graph, call = reopened(program_of(text, BATCHES[:1]))
    compiled = [f for f in graph.functions.values() if f.attrs.get("_XlaMustCompile")]
    assert [len(function.body.nodes_with_op("Exp")) for function in compiled] == [1]
    np.testing.assert_allclose(call(x=rows(5))[0], np.exp(np.cos(np.sin(np.tanh(rows(5))))), 1e-5)


@pytest.mark.parametrize("step", ["gather", "branch", "loop", "bincount", "divide"])
def test_no_check_is_left_in_compiled_code_where_xla_would_drop_it(step, monkeypatch):
    monkeypatch.setattr(PaddedGraph, "names", [step])
    graph = encapsulated(fixed(PaddedGraph(0).program())[1])
    assert graph.nodes_with_op("Assert")
    for function in graph.functions.values():
        assert not any(node.op == "Assert" or KEPT_CHECK in node.attrs for node in function.body)


def test_an_assumed_rank_is_checked(reopened):
    steps = [step | {"s": np.ones(4, np.float32)} for step in BATCHES]
    _, call = reopened(program_of((EXPORTS / "unknown_rank.graph").read_text(), steps))
    assert call(x=rows(5), s=np.zeros(4, np.float32))[0].shape == (4,)
    with pytest.raises(JitscopeError, match="needs s to be of rank 1, but its rank is 3"):
        call(x=rows(5), s=np.zeros((2, 1, 4), np.float32))


def test_optional_inputs_that_the_workload_left_alone_can_be_fed(reopened):
    graph, call = reopened(program_of(OPTIONAL_INPUTS, BATCHES))
    assert graph["k"].op == graph["mask"].op == "PlaceholderWithDefault"
    assert [call(x=rows(5), **more)[0].shape for more in ({}, {"k": 3})] == [(5, 2), (5, 3)]
    assert not call(x=rows(5), mask=np.zeros((5, 4), np.float32))[0].any()


def test_optional_inputs_that_the_workload_fed_keep_their_defaults(reopened):
    steps = [step | {"k": len(step["x"]) % 3 + 1, "mask": step["x"]} for step in BATCHES]
    _, call = reopened(program_of(OPTIONAL_INPUTS, steps))
    expected = np.sort(np.exp(np.tanh(rows(5))))[:, :1:-1]
    np.testing.assert_allclose(call(x=rows(5))[0], expected, 1e-5)


def test_a_workload_that_feeds_a_later_port_fits_the_export(tmp_path):
    text = OPTIONAL_INPUTS.replace("a = Tanh(x)", "two_of = IdentityN(x, x)\na = Tanh(two_of:1)")
    steps = [step | {"two_of:1": step["x"] + 1} for step in BATCHES]
    proof = jitscope.fix(parse(text), steps)
    jitscope.save(proof.graph, tmp_path / "fixed.pb")
    found = jitscope.run(tmp_path / "fixed.pb", steps, fetch="best").outputs["2/best"]
    np.testing.assert_allclose(found, proof.original.outputs["2/best:0"], 1e-5)


def test_the_notes_name_an_input_that_is_now_always_needed():
    selection = Selection(["out", "out2"], feeds=read_feeds(EXPORTS / "labels.npz"))
    program = make_program(load(EXPORTS / "labels.pb"), selection)
    (note,) = export_notes(program, fixed(program)[1])
    assert note.startswith("'labels' must now always be fed, also to fetch only 'out'")


def test_an_export_runs_without_its_checkpoint():
    folder = FORMATS / "saved_model"
    selection = Selection(feeds=read_feeds(folder / "feeds.npz"))
    program = make_program(load(folder / "model"), selection)
    result = runtime.run_uncompiled(program.replace(graph=fixed(program)[1], variables={}))
    assert result.warnings == ()
    assert Reference(program).judge(result.outputs).agrees


def test_an_export_is_not_colocated_with_a_node_that_was_pruned():
    program = program_of("""
        x = Placeholder(dtype=f32)
        loss = Neg(x)
        gradient = Exp(x, _class=["loc:@loss", "loc:@x"])
        return gradient
    """)
    pruned = program.graph.edited(remove=["loss"])
    assert exported(program, pruned)["gradient"].attr("_class") == ("loc:@x",)
