import shutil

import pytest

import jitscope
from jitscope.formats import Selection, load, make_program
from jitscope.formats.model import Model
from jitscope.graph import JitscopeError
from jitscope.graph.text import parse
from jitscope.passes import recorded_stages
from jitscope.runtime import run_uncompiled
from support.corpus import FORMATS

LOG = next((FORMATS / "events_v1").iterdir())
DUMP = FORMATS / "tf_pass_dump"


def test_a_log_that_is_still_being_written_opens_with_a_note(tmp_path):
    (tmp_path / "log").write_bytes(LOG.read_bytes()[:-10])
    model = load(tmp_path / "log")
    assert len(model.graph) == 61
    assert "still being written" in model.notes[0]


@pytest.mark.parametrize(("size", "cause"), [(78, "no graph in it"), (500, "cut short")])
def test_a_log_that_ends_before_its_graph_is_refused(size, cause, tmp_path):
    (tmp_path / "log").write_bytes(LOG.read_bytes()[:size])
    with pytest.raises(JitscopeError, match=cause):
        load(tmp_path / "log")


def test_a_keras_log_folder_opens_its_training_run(tmp_path):
    shutil.copytree(FORMATS / "events_v2", tmp_path / "train")
    shutil.copytree(FORMATS / "events_v1", tmp_path / "validation")
    assert load(tmp_path).graph["rnn"].op == "While"


def test_a_traced_functions_arguments_are_fed_and_its_results_fetched():
    graph = parse("x = _Arg(T=f32, index=0)\ny = Neg(x)\nr = _Retval(y, index=0)")
    program = make_program(Model("m", "log", graph), Selection(inputs=["x=[]:2"], steps=1))
    assert run_uncompiled(program).outputs == {"0/y:0": -2}


def test_a_dump_lists_tensorflows_passes_in_order_and_tells_which_changed():
    model = load(DUMP)
    stages = list(recorded_stages(model.graph, model.recorded))
    assert (len(stages), stages[-1].name) == (25, "MklLayoutRewrite")
    assert [stage.name for stage in stages if stage.changed][-6:] == [
        "RewriteForExecution",
        "MarkForCompilation",
        "IncreaseDynamismForAutoJit",
        "PartiallyDecluster",
        "EncapsulateSubgraphs",
        "BuildXlaOps",
    ]
    assert list(dict(model.recorded)["MarkForCompilation"].clusters) == ["cluster_0"]


def test_a_dump_of_clustering_alone_has_its_two_passes(tmp_path):
    shutil.copytree(DUMP, tmp_path / "dump", ignore=shutil.ignore_patterns("unknown_graph*"))
    assert list(dict(load(tmp_path).recorded)) == [
        "MarkForCompilation",
        "IncreaseDynamismForAutoJit",
    ]


def test_of_two_graphs_in_a_dump_the_larger_is_taken(tmp_path):
    folder = shutil.copytree(DUMP, tmp_path / "dump")
    for number, name in enumerate(["main.before", "graph_opt_pass.after"], start=27):
        ending = "pre_placement" + ("_phase_0_SomePass" if "after" in name else "")
        path = folder / f"unknown_graph.{number:04}.{name}_opt_group_{ending}.pbtxt"
        path.write_text('node { name: "init" op: "NoOp" }')
    model = load(folder)
    assert "window" in model.graph
    assert "Some" not in dict(model.recorded)
    verdict = jitscope.explain(folder, passes=[])
    assert verdict.headline.startswith("This is one of several graphs, so it cannot show")
    assert "nothing is compiled" not in verdict.headline and verdict.compilations is None
