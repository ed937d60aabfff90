import pytest

from jitscope import runtime
from jitscope.components.documents.document import documents
from jitscope.components.documents.lessons import document_for, plan_for, view_for
from jitscope.components.panels.lesson import answer
from jitscope.formats import load
from jitscope.formats.demos.catalog import list_demos
from jitscope.formats.demos.lessons import LessonStep, read_lesson
from jitscope.formats.recording import is_recording
from jitscope.graph import JitscopeError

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
    for step in start.model.lesson:
        document = document_for(start, step)
        view = view_for(document, step)
        assert document.stage(view.stage, view.step).name == step.stage
        if step.question:
            plan = plan_for(document, step)
            result = runtime.predict(document.program.wait(), plan, document.policy)
            assert str(result.compilations) in str(answer(step, result, None))
            counts.append(result.compilations)
    assert counts == COUNTS.get(demo.name, counts)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (LessonStep("", select="absent"), "points at 'absent'"),
        (LessonStep("", stage="increase-dynamism", mode="after", select="window"), "'window'"),
        (LessonStep("", function="absent"), "points at 'absent'"),
        (LessonStep("", stage="absent"), "'absent' is not one of 'loaded'"),
    ],
)
def test_a_step_that_points_at_nothing_is_refused(step, message):
    with pytest.raises(JitscopeError, match=message):
        view_for(documents.get("demo:moving-window"), step)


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
