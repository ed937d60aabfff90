import pytest

from support.hlo import ANSWERS, DUMPS

LOOP = DUMPS / "jax_conv_loop"
FIRST, LAST = (name for name in ANSWERS["files"] if name.startswith("jax_conv_loop"))


def test_analyze_and_diff_take_a_module(jitscope):
    answer = jitscope("analyze", DUMPS / LAST, "--json").json
    assert {key: answer[key] for key in ANSWERS["files"][LAST]} == ANSWERS["files"][LAST]
    assert "58 instructions in 12 computations" in jitscope("analyze", DUMPS / LAST).out
    assert (
        "+ %copy.8 = f32[1,8,8,4]{3,2,1,0} copy("
        in jitscope("diff", DUMPS / FIRST, DUMPS / LAST).out
    )


def test_passes_lists_a_dumps_stages_under_their_pipelines(jitscope):
    out = jitscope("passes", LOOP).out
    assert "› simplification]\nalgsimp: 0 added, 1 removed, 2 changed; 43 instructions" in out
    assert "compare_convert_fusion: takes in 4 instructions" in out
    last = jitscope("passes", LOOP, "--json").json["stages"][-1]
    assert (last["kind"], last["fusions"], last["opcodes"]) == (
        "xla",
        6,
        ANSWERS["files"][LAST]["opcodes"],
    )


def test_passes_follows_an_instruction_and_finds_a_first_appearance(jitscope):
    words = ("passes", LOOP, "--follow", "%tanh.1", "--first", "copy")
    out, answer = jitscope(*words).out, jitscope(*words, "--json").json
    assert "tanh.1, from make.py:68" in out and "In the end it is tanh.0." in out
    assert "copy-insertion (adding_copies_to_resolve_interference) first makes copy appear" in out
    assert [step["pass"] for step in answer["follow"][0]["passes"]] == ["fusion-wrapper"]
    assert [step["after"] for step in answer["first"][0]["passes"]] == [8, 10, 2]


def test_explain_groups_a_dump_by_function(jitscope):
    outcome = jitscope("explain", DUMPS / "jax_three_shapes")
    assert "`tokens` is f32[5,16], f32[9,16] or f32[12,16]" in outcome.out
    assert "score: module_0006, module_0012, module_0016" in outcome.out
    answer = jitscope("explain", DUMPS / "tf_auto_cluster", "--json").json
    assert (answer["compilations"], answer["findings"][0]["inputs"]) == (2, ["arg0"])


def test_xla_continues_a_graphs_stages(jitscope):
    stages = jitscope("passes", "demo:moving-window", "--xla", "--json").json["stages"]
    assert (stages[-1]["kind"], stages[-1]["cluster"]) == ("xla", "cluster_0")
    assert stages[-1]["opcodes"]["dynamic-slice"] == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("run", LOOP), "shows but does not run"),
        (("explain", DUMPS / FIRST), "explain takes a dump's folder"),
        (("passes", LOOP, "--pipeline", "fix"), "takes no workload and no passes"),
        (("passes", LOOP, "-o", "graph.pb"), "Leave out -o"),
        (("passes", LOOP, "--module", "7"), "has no module '7'"),
        (("passes", DUMPS / FIRST, "--module", "7"), "no tags or modules"),
        (("passes", LOOP, "--follow", "nobody"), "No stage has an instruction named 'nobody'"),
        (("passes", "demo:moving-window", "--first", "copy"), "add --xla"),
        (("diff", DUMPS / FIRST, "demo:moving-window"), "cannot be compared"),
    ],
)
def test_what_does_not_apply_to_hlo_is_refused_with_the_way_out(jitscope, words, message):
    outcome = jitscope(*words)
    assert outcome.status == 2 and message in outcome.err
