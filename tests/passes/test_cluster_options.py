"""Clustering for a GPU, and under TensorFlow's flags."""

import json

import pytest

import jitscope
from jitscope.analysis.placement import kept_on_cpu
from jitscope.cli import main
from jitscope.graph import JitscopeError
from jitscope.graph.text import parse
from support.corpus import DATA, Case, cases
from support.stages import passes_as_asked, read_answers

ANSWERS = read_answers(DATA / "clustering.json.xz")
CHAIN = """
    x = Placeholder(dtype={0}, shape=[3])
    a = {1}(x)
    b = Neg(a)
    c = AddV2(b, a)
    d = Mul(c, c)
    return d
"""


def clustered(text, **options):
    settings = {f"cluster.{name}": value for name, value in options.items()}
    (stage,) = jitscope.run_passes(parse(text), passes=["cluster"], settings=settings)[:1]
    return stage


@pytest.mark.parametrize("case", cases(), ids=str)
def test_the_three_passes_give_tensorflows_recorded_answers(case):
    answers = ANSWERS[case.name]
    is_placed = case.recorded_compilations() is not None
    assert len(answers) == 8 or (len(answers) == 5 and not is_placed)
    for title, answer in answers.items():
        assert passes_as_asked(case.graph, answer) == answer["passes"], title


def test_each_setting_changes_the_clusters_of_some_graph():
    plain = {case.name: case.read("passes/passes.json") for case in cases()}
    changing = {
        title
        for name, answers in ANSWERS.items()
        for title, answer in answers.items()
        if answer["passes"] != plain[name]
    }
    assert len(changing) == 8


def test_a_variable_takes_all_its_users_to_the_cpu_and_a_shape_follows_its_tensor():
    graph = parse("""
        v = VarHandleOp(dtype=i32, shape=[], shared_name="v")
        one = Const(1)
        step = AssignAddVariableOp(v, one)
        read = ReadVariableOp(v, ^step, dtype=i32)
        size = Size(read)
        twice = AddV2(size, size)
        return twice
    """)
    assert kept_on_cpu(graph).keys() == {"v", "one", "step", "read", "size"}


def test_an_op_with_no_gpu_kernel_is_left_out_with_that_reason():
    text = """
        x = Placeholder(dtype=i32, shape=[3])
        y = ListDiff(x, x)
        return y
    """
    assert clustered(text, min_cluster_size=1).after.clusters
    stage = clustered(text, min_cluster_size=1, target="gpu")
    assert not stage.after.clusters
    assert "a GPU has no kernel for ListDiff" in stage.result.reason_for("y")


def test_a_type_that_only_a_gpus_xla_takes_is_clustered_and_runs():
    graph, feeds = parse(CHAIN.format("i64", "Reciprocal")), [{"x": [1, -1, 2]}]
    counts = [jitscope.run(graph, feeds, target=each).compilations for each in ("cpu", "gpu")]
    assert counts == [0, 1]


def test_a_border_that_the_largest_size_makes_says_so():
    stage = clustered(CHAIN.format("f32", "Tanh"), min_cluster_size=1, max_cluster_size=2)
    assert sorted(map(len, stage.after.clusters.values())) == [2, 2]
    assert any("max_cluster_size" in decision.reason for decision in stage.decisions)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("target", "tpu", "must be cpu or gpu, not 'tpu'"),
        ("ops_to_cluster", "PW,Merge", "'Merge', which is no op that XLA compiles.*FUSIBLE"),
        ("cluster_exclude_ops", "MatMul", "must be empty or Where"),
    ],
)
def test_what_tensorflow_refuses_is_refused(name, value, message):
    with pytest.raises(JitscopeError, match=message):
        clustered(CHAIN.format("f32", "Tanh"), **{name: value})


def test_the_flag_and_the_keyword_reach_the_pass(capsys):
    case = Case("frames_dynamic_rnn")
    feeds, fetches = case.folder / "feeds.npz", case.info["fetches"]
    count = jitscope.explain(case.path, feeds, fetch=fetches, target="gpu").compilations
    flags = [f"--fetch={name}" for name in fetches]
    with pytest.raises(SystemExit):
        main(["explain", str(case.path), f"--feeds={feeds}", *flags, "--target=gpu", "--json"])
    assert json.loads(capsys.readouterr().out)["compilations"] == count
    assert count < case.recorded_compilations()
