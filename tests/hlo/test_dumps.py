import shutil

import pytest

import jitscope
from jitscope.formats import load
from jitscope.formats.hlo import HloFile
from jitscope.graph import JitscopeError
from jitscope.passes.hlo.following import appearances, follow, name_in
from support.hlo import ANSWERS, DUMPS, entry, stage_named, stages_of, write_dump

LOOP = DUMPS / "jax_conv_loop"
NEGATE = entry("x = f32[2] parameter(0)\nROOT y = f32[2] negate(x)")


@pytest.mark.parametrize("name", ANSWERS["passes"])
def test_the_passes_that_change_instructions_come_in_order_with_xlas_counts(name):
    stages = iter(stages_of(DUMPS / name))
    for expected in ANSWERS["passes"][name]:
        assert any([stage.name, stage.census.opcodes] == expected for stage in stages), expected


def test_pipelines_nest_and_neither_their_starts_nor_their_echoes_are_stages():
    stages = stages_of(LOOP)
    assert stage_named(stages, "algsimp").pipelines == (
        "HLO_passes_through_layout_assignment",
        "simplification",
    )
    assert stage_named(stages, "cse").pipelines == ("HLO_passes_through_layout_assignment",)
    names = [stage.name for stage in stages]
    assert (names[0], names[-1]) == ("before_optimizations", "after_optimizations")
    assert [n for n in names if "start" in n or n == "simplification"] == [
        "start of HLO_passes_after_scheduling"  # Scheduling has reordered the instructions.
    ]
    assert [s.name for s in stages if s.pipelines and not s.changed] == [
        "layout-assignment",
        "shape-canonicalizer",
    ]
    assert not [stage.name for stage in stages if "no description" in stage.summary]


def test_a_stage_is_parsed_only_when_it_is_asked_for(monkeypatch):
    parsed, parse = [], HloFile.parse
    monkeypatch.setattr(HloFile, "parse", lambda file: parsed.append(file.path.name) or parse(file))
    stages = stages_of(LOOP)
    assert sum(stage.changed for stage in stages) > 10 and len(parsed) == 1
    assert stage_named(stages, "fusion").decisions and len(parsed) == 3


def test_an_instruction_is_followed_both_ways():
    stages = stages_of(LOOP)
    lifeline = follow(stages, 0, "mul.6")
    assert [stages[touch.stage].name for touch in lifeline.touches] == [
        "algsimp",
        "constant_folding",
        "fusion",
    ]
    assert "moved into the fusion broadcast_multiply_fusion" in lifeline.touches[-1].reason
    assert lifeline.became == ["mul.1"] and follow(stages, len(stages) - 1, "mul.1") == lifeline
    assert name_in(stages, len(stages) - 1, "mul.1", 0) == "mul.6"
    assert name_in(stages, len(stages) - 1, "copy.8", 0) is None
    assert follow(stages, 0, "while.10").became == []
    assert str(stages[-1].after["mul.1"].origin.source) == "make.py:72"


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("f16", "halve"),
        ("bf16", "load"),
        ("copy", "lay"),
        ("[2, 3]{0,1}", "lay"),
        ("copy f64", None),
    ],
)
def test_the_pass_that_first_makes_an_opcode_or_a_shape_is_found(tmp_path, query, first):
    lines = [
        "x = bf16[2,3]{1,0} parameter(0)",
        "h = f16[2,3]{1,0} convert(x)",
        "c = f16[2,3]{0,1} copy(h)",
    ]
    texts = {
        name: entry("\n".join(lines[: n + 1])) for n, name in enumerate(["load", "halve", "lay"])
    }
    stages = stages_of(write_dump(tmp_path, **texts))
    found = appearances(stages, query)
    assert ([*texts][found[0].stage] if found else None) == first


def test_a_word_that_is_neither_is_refused_and_not_reported_absent():
    with pytest.raises(JitscopeError, match="'cpy' is no opcode"):
        appearances(stages_of(LOOP), "cpy")


def test_modules_are_listed_by_function_and_chosen_by_id_number_or_function():
    folder = DUMPS / "jax_three_shapes"
    by_function = load(folder).dump.by_function
    assert [m.id for m in by_function["score"]] == ["module_0006", "module_0012", "module_0016"]
    assert next(iter(by_function)) == load(folder).module.function == "score"
    assert {load(f"{folder}#{word}").module.id for word in ("module_0008", "8", "exp")} == {
        "module_0008"
    }
    with pytest.raises(JitscopeError, match=r"has no module 'sin'\. Choose from 'module_0000'"):
        load(f"{folder}#sin")


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("jit_train_step", "train_step"),
        ("a_inference_fit_2_step_148__XlaMustCompile_true_config_proto_1_.61", "fit_2_step"),
        ("a_inference_one_step_on_data_3906__.12", "one_step_on_data"),
        ("cluster_12__XlaCompiledKernel_true_.1", "cluster_12"),
        ("SyncTensorsGraph.28", "SyncTensorsGraph"),
    ],
)
def test_a_function_is_named_without_what_differs_between_its_modules(tmp_path, name, function):
    file = "1700000000.module_0003.sm_9.0_gpu_after_optimizations.txt"
    (tmp_path / file).write_text(NEGATE.replace("HloModule m", f"HloModule {name}"))
    assert load(f"{tmp_path}#module_0003").module.function == function


def test_without_per_pass_files_there_is_before_and_after_and_the_flag_for_more():
    model = load(DUMPS / "tf_auto_cluster")
    assert [stage.name for stage in jitscope.run_passes(model)] == [
        "before_optimizations",
        "after_optimizations",
    ]
    assert "--xla_dump_hlo_pass_re=.*" in model.notes[0]


def test_a_folder_that_is_still_being_written_shows_what_it_has(tmp_path):
    for path in LOOP.glob("*.txt"):
        if "before_optimizations" in path.name or ".000" in path.name:
            shutil.copy(path, tmp_path)
    cut = next(tmp_path.glob("*.0009.*"))
    cut.write_text("\n".join(cut.read_text().splitlines()[:50]))
    (tmp_path / "module_0000.jit_refine.0010.all.after_dce.before_cse.txt").touch()
    last = stages_of(tmp_path)[-1]
    (warning,) = last.result.warnings
    assert warning.startswith(f"{cut.name}: Line 50: the text ends") and len(last.after) > 3
    assert "still compiling" in load(tmp_path).notes[0]


def test_a_stage_with_no_instruction_yet_does_not_take_the_others_with_it(tmp_path):
    write_dump(tmp_path, first=NEGATE, dce="HloModule m, entry_comput")
    first, broken, *_ = stages_of(tmp_path)
    assert (len(first.after), len(broken.after)) == (2, 0)
    assert "after_dce.before_next.txt: Line 1: the text ends" in broken.result.warnings[0]


def test_a_zip_of_a_dump_saved_on_windows_outlives_its_files(tmp_path):
    shutil.copytree(LOOP, tmp_path / "dump")
    for path in (tmp_path / "dump").iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    stages = stages_of(shutil.make_archive(tmp_path / "zipped", "zip", tmp_path, "dump"))
    assert [(s.name, s.decisions, s.result.warnings) for s in stages] == [
        (s.name, s.decisions, ()) for s in stages_of(LOOP)
    ]


def test_explain_names_the_parameters_whose_shapes_differ():
    verdict = jitscope.explain(DUMPS / "jax_three_shapes")
    (finding,) = (f for f in verdict.findings if f.function == "score")
    assert (finding.kind, finding.inputs, finding.compilations) == ("shape", ("tokens", "mask"), 2)
    assert (verdict.compilations, verdict.recompilations) == (9, 5)
    (finding,) = jitscope.explain(DUMPS / "tf_auto_cluster").findings
    assert (finding.function, finding.inputs) == ("cluster_0", ("arg0",))


@pytest.mark.parametrize(
    ("second", "found"),
    [
        (NEGATE.replace("f32", "f64"), [("dtype", ("x",))]),
        (NEGATE.replace("f32[2]", "f32[2]{0}"), [("value", ())]),
        (NEGATE.replace("negate", "abs"), [("value", ())]),
        (NEGATE.replace("ROOT", "z = f32[] parameter(1) ROOT"), [("retrace", ())]),
        (NEGATE, [("new-function", ())]),
        (NEGATE[:-12], []),
    ],
)
def test_each_way_in_which_two_modules_differ_is_its_own_finding(tmp_path, second, found):
    for number, text in enumerate((NEGATE, second)):
        (tmp_path / f"module_000{number}.m.before_optimizations.txt").write_text(text)
    verdict = jitscope.explain(tmp_path)
    assert [(finding.kind, finding.inputs) for finding in verdict.findings] == found
    assert verdict.recompilations == 1 and len(verdict.warnings) == 1 + (not found)
