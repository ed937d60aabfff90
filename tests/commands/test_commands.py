import subprocess
import sys

import numpy as np
import pytest

from jitscope.formats import load
from support.corpus import Case

WINDOW = Case("slice_window_int32")
WORKLOAD = (WINDOW.path, "--feeds", WINDOW.folder / "feeds.npz", "--fetch", "out:0")


def test_analyze_gives_tensorflows_facts(jitscope):
    case = Case("frames_nested_three_deep")
    answer = jitscope("analyze", case.path, "--json").json
    assert answer.items() >= case.read("facts.json").items()
    assert (answer["nodes"], answer["problems"]) == (103, [])


def test_analyze_tells_a_person_which_operand_needs_a_node(jitscope):
    shown = jitscope("analyze", "demo:must-be-const").out
    assert "groups (Placeholder), for 'shape' of grouped" in shown
    assert "gain" not in shown


@pytest.mark.parametrize("name", ["slice_in_loop", "slice_declustered_extent"])
def test_passes_gives_tensorflows_clusters(jitscope, name):
    case = Case(name)
    named = "cluster,increase-dynamism,decluster"
    stages = jitscope("passes", case.path, "--passes", named, "--json").json["stages"]
    for stage, recorded in zip(stages, case.read("passes/passes.json").values(), strict=True):
        assert sorted(map(sorted, stage["clusters"].values())) == sorted(
            recorded["clusters"].values()
        )
        assert sorted(stage["added"]) == recorded["added"]


def test_passes_shows_compile_time_passes_for_the_chosen_step(jitscope):
    shown = jitscope("passes", "demo:must-be-const", "--step", 3).out
    assert "specialize on cluster_0" in shown
    assert "target: becomes the constant i32[2] = [6, 4]" in shown


def test_run_writes_tensorflows_outputs_and_counts(jitscope, tmp_path):
    answer = jitscope("run", *WORKLOAD, "--outputs", tmp_path / "out.npz", "--json").json
    WINDOW.check_outputs(np.load(tmp_path / "out.npz"))
    assert [step["compilations"] for step in answer["steps"]] == [1] + [0] * 9
    assert answer["steps"][0]["causes"][0]["kind"] == "first"
    assert answer["compiled_ops"]["MatMul"] == 2


def test_a_broken_budget_exits_with_1_and_prints_the_causes(jitscope):
    flags = "demo:must-be-const", "--steps", 2, "--json", "--max-compilations"
    assert jitscope("run", *flags, 2).status == 0
    outcome = jitscope("run", *flags, 1)
    assert (outcome.status, outcome.json["compilations"]) == (1, 2)
    assert "step 1, cluster_0: value of target" in outcome.err
    assert "from 'groups'" in outcome.err


def test_compare_shows_the_count_fall_from_ten_to_one(jitscope):
    stages = jitscope("compare", "demo:moving-window", "--json").json["stages"]
    counts = {stage["pass"]: stage["compilations"] for stage in stages}
    assert (counts["cluster"], stages[-1]["compilations"]) == (10, 1)
    assert all(stage["max_error"] < 1e-5 for stage in stages)


def test_explain_names_the_input_and_gives_a_line_to_paste(jitscope):
    shown = jitscope("explain", "demo:size-minus-one").out
    assert "The value of 'position' makes cluster_0 recompile 9 times" in shown
    assert "so gather it" in shown and "took 10 compilations to 1" in shown
    assert "jitscope.fix(source, workload, **options)" in shown


def test_an_export_keeps_its_names_and_clusters(jitscope, tmp_path):
    target = tmp_path / "fixed é.PB"
    assert jitscope("passes", *WORKLOAD, "--fetch", "Slice", "-o", target).status == 0
    graph = load(target).graph
    assert {"x", "position", "out", "Slice"} <= graph.nodes.keys()
    assert graph.nodes_with_op("StatefulPartitionedCall")
    assert all(node.attrs["_XlaAlreadyClustered"] for node in graph)
    assert list(tmp_path.iterdir()) == [target]


def test_an_export_never_overwrites_its_input(jitscope, tmp_path):
    source, link = tmp_path / "graph.pbtxt", tmp_path / "link.pbtxt"
    source.write_bytes(WINDOW.path.read_bytes())
    link.symlink_to(source)
    outcome = jitscope("passes", source, "-o", link)
    assert (outcome.status, source.read_bytes()) == (2, WINDOW.path.read_bytes())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("analyze", "absent.pb"), "absent.pb"),
        (("analyze", "demo:absent"), "moving-window, must-be-const"),
        (("run", WINDOW.path), "Nothing feeds 'x' and 'position'"),
        (("run", WINDOW.path, "--feeds", "absent.npz"), "absent.npz"),
        (("run", *WORKLOAD, "--fetch", "outt"), "Did you mean 'out'"),
        (("run", *WORKLOAD, "--device", "tpu:9"), "tpu"),
        (("run", "demo:moving-window", "--input", "position=[1]:14"), "window"),
        (("passes", *WORKLOAD, "--passes", "clusters"), "There is no pass 'clusters'"),
        (("passes", *WORKLOAD, "--set", "cluster.min_cluster_size=x"), "must be a whole number"),
        (("passes", *WORKLOAD, "--step", 10), "no step 10"),
        (("passes", *WORKLOAD, "-o", "absent/fixed.pb"), "Cannot write"),
    ],
)
def test_bad_input_gives_one_message_and_status_2(jitscope, words, message):
    outcome = jitscope(*words, "--json")
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert outcome.err.count("\n") == 1


def test_an_op_with_no_rule_is_named(jitscope, tmp_path):
    path = tmp_path / "model.graph"
    path.write_text('name = Const("secret.txt")\ncontents = ReadFile(name)\n')
    outcome = jitscope("run", path)
    assert outcome.status == 2
    assert "'contents' (ReadFile)" in outcome.err


def test_names_cannot_drive_the_terminal(jitscope, tmp_path):
    path = tmp_path / "model.graph"
    path.write_text('"[red]\\u001b[2J" = Mystery()\n')
    shown = jitscope("analyze", path).out
    assert "[red]\\x1b[2J" in shown


def test_running_needs_no_page_and_explaining_needs_no_jax():
    script = """
import sys
from jitscope.cli import main
for command, barred in (("explain", "jax"), ("run", "dash"), ("run", "pygraphviz")):
    try:
        main([command, "demo:moving-window", "--json"])
    except SystemExit as ended:
        assert ended.code == 0 and barred not in sys.modules, barred
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
