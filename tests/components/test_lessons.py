import shutil

import pytest

from jitscope import runtime
from jitscope.components.documents.lessons import plan_for, rehearsal, step_of
from jitscope.components.documents.registry import documents
from jitscope.components.panels.lesson import answer
from jitscope.components.panels.node import node_view
from jitscope.components.widgets.showing import TabContext
from jitscope.formats import Selection, load
from jitscope.formats.demos.catalog import find_demo, list_demos
from jitscope.formats.demos.lessons import LessonStep, read_lesson
from jitscope.formats.recording import is_recording
from jitscope.graph import JitscopeError
from jitscope.passes import PassChoice
from support.panels import text_of

COUNTS = {
    "moving-window": [10, 1],
    "must-be-const": [5],
    "clusters": [4],
    "slice-rewrite": [6, 1],
    "size-minus-one": [10, 1],
    "strided-and-pad": [8, 1],
    "nested-loops": [2],
    "constant-arguments": [3],
    "dynamic-conditional": [1],
    "rebound": [1],
    "dynamic-padder": [1],
    "attention": [7, 1],
    "lazy-fallback": [10, 2, 1],
    "transformer": [8, 1],
}
"""What each question's run gives, which the words around the figures rely on."""


GRAPHS = [demo for demo in list_demos() if not is_recording(demo.folder)]


@pytest.mark.parametrize("demo", GRAPHS, ids=lambda demo: demo.name)
def test_a_lesson_points_at_what_exists_and_its_runs_bear_it_out(demo):
    start = documents.get(f"demo:{demo.name}")
    assert len(start.model.lesson) >= 3
    counts = []
    for number, step in enumerate(start.model.lesson):
        document, view = step_of(start, number)
        assert document.stage(view.stage, view.step).name == step.stage
        if step.question:
            plan = plan_for(document, step)
            result = runtime.predict(document.program.wait(), plan, document.policy)
            assert str(result.compilations) in str(answer(step, result, None))
            counts.append(result.compilations)
    assert counts == COUNTS.get(demo.name, counts)


@pytest.mark.parametrize("demo", GRAPHS, ids=lambda demo: demo.name)
def test_a_step_is_the_same_whatever_came_before_it(demo):
    start = documents.get(f"demo:{demo.name}")
    last, _ = step_of(start, len(start.model.lesson) - 1)
    meddled = documents.revise(last, Selection(steps=2), PassChoice("marked"), "lazy")
    for number in range(len(start.model.lesson)):
        assert step_of(meddled, number) == step_of(start, number)


def teachers(folder, step):
    shutil.copytree(find_demo("moving-window").folder, folder, dirs_exist_ok=True)
    (folder / "lesson.toml").write_text(f'[[step]]\ntext = ""\n[[step]]\ntext = ""\n{step}')
    return documents.open(load(folder))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("select = 'windw'", "'windw' is no node of 'loaded'. Did you mean 'window'"),
        ("stage = 'increase-dynamism'\nmode = 'after'\nselect = 'window'", "'window' is no node"),
        ("function = 'absent'", "'absent' is no function here. It has none"),
        ("stage = 'absent'", "The stage 'absent' is not one of 'loaded'"),
        ("mode = 'aftr'", "mode is 'aftr'. Write one of before, after, diff, split"),
        ("policy = 'eager'", "policy is 'eager'. Write one of strict, lazy"),
    ],
)
def test_opening_a_lesson_finds_a_step_that_points_at_nothing(tmp_path, step, message):
    with pytest.raises(JitscopeError, match=f"lesson.toml, step 2: {message}"):
        rehearsal(teachers(tmp_path, step)).wait()


@pytest.mark.parametrize(("stage", "count"), [("loaded", 10), ("prune", 10), ("decluster", 1)])
def test_a_question_counts_no_rewrite_that_its_stage_has_not_reached(tmp_path, stage, count):
    document, _ = step_of(teachers(tmp_path, f"stage = '{stage}'"), 1)
    plan = plan_for(document, document.model.lesson[1])
    assert runtime.predict(document.program.wait(), plan, "strict").compilations == count


def test_the_node_tab_shows_the_bound_that_the_rebound_lesson_speaks_of():
    assert "At most [4, 3]" in text_of(
        node_view(TabContext(*step_of(documents.get("demo:rebound"), 1)))
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no steps"),
        ("[[step]]\ntext = ", "Cannot read lesson.toml as TOML"),
        ("[[step]]\nstage = 'cluster'", "step 1 lacks 'text'"),
        ("[[step]]\ntext = ''\nselct = 'x'", "'selct' is not a key"),
        ("[[step]]\ntext = ''\nhighlight = 'x'", "'highlight' must be a list"),
        ("[[step]]\ntext = ''\nanswer = '$count'", "can quote only"),
    ],
)
def test_a_fault_in_a_lesson_is_named(tmp_path, text, message):
    (tmp_path / "lesson.toml").write_text(text)
    with pytest.raises(JitscopeError, match=message):
        read_lesson(tmp_path / "lesson.toml")


def test_a_teachers_own_folder_opens_with_its_lesson(tmp_path):
    (tmp_path / "model.graph").write_text("x = Placeholder(dtype=f32)\ny = Neg(x)\n")
    (tmp_path / "demo.toml").write_text('title = "Mine"\ninputs = ["x=[1..4]"]\n')
    (tmp_path / "lesson.toml").write_bytes('\ufeff[[step]]\r\ntext = "Voilà"\r\n'.encode())
    model = load(tmp_path)
    assert (model.lesson, model.inputs) == ((LessonStep("Voilà"),), ("x=[1..4]",))


def test_a_demo_cannot_name_a_graph_outside_its_folder(tmp_path):
    (tmp_path / "other.graph").write_text("x = NoOp()\n")
    (tmp_path / "demo").mkdir()
    (tmp_path / "demo" / "demo.toml").write_text('title = ""\ngraph = "../other.graph"\n')
    with pytest.raises(JitscopeError, match="of its own"):
        load(tmp_path / "demo")
