import pytest

from jitscope.runtime.results import Cause, ClusterStep, Compilation, RunResult, StepResult
from jitscope.view.charts.runs import MAX_CLUSTERS, compilations_chart, time_chart, timeline_chart


def run_of(*steps):
    """Each step maps its clusters to their calls by action."""
    results = []
    for step in steps:
        compiled = [name for name, calls in step.items() for _ in range(calls.get("compile", 0))]
        results.append(
            StepResult(
                {name: ClusterStep(calls) for name, calls in step.items()},
                tuple(Compilation(Cause(name, "first"), (), seconds=0.02) for name in compiled),
                host_s=0.001,
            )
        )
    return RunResult("cpu", tuple(results))


def marks(figure):
    return {trace.name: [tuple(mark) for mark in trace.customdata] for trace in figure.data}


def test_each_run_has_a_bar_a_step():
    runs = {
        "before": run_of({"c": {"compile": 1}}, {"c": {"compile": 2}}),
        "after": run_of({"c": {"compile": 1}}, {"c": {"hit": 2}}),
    }
    counts = {bar.name: bar.y for bar in compilations_chart(runs).data}
    assert counts == {"before": (1, 2), "after": (1, 0)}
    assert time_chart(runs).data[1].y == pytest.approx((21, 1))


def test_the_timeline_marks_each_step_with_its_most_costly_action():
    run = run_of(
        {"a": {"compile": 1, "hit": 3}},
        {"a": {"hit": 1}, "b": {"fallback": 1}},
        {"b": {"megamorphic": 1}},
    )
    assert marks(timeline_chart({"r": run})) == {
        "compile": [("r", 0, "a")],
        "hit": [("r", 1, "a")],
        "fallback": [("r", 1, "b")],
        "megamorphic": [("r", 2, "b")],
    }


def test_a_crowded_timeline_keeps_the_clusters_that_miss_most_and_drops_the_hits():
    quiet = {f"c{n}": {"hit": 1} for n in range(50)}
    run = run_of(*[quiet | {"busy": {"compile": 1}}] * 200)
    figure = timeline_chart({"r": run})
    assert len(figure.layout.yaxis.ticktext) == MAX_CLUSTERS
    assert figure.layout.yaxis.ticktext[0] == "busy"
    assert list(marks(figure)) == ["compile"]


def test_names_stay_text():
    figure = timeline_chart({"r": run_of({"<b>x</b>": {"compile": 1}})})
    assert figure.layout.yaxis.ticktext == ("&lt;b&gt;x&lt;/b&gt;",)
    assert "<b>" not in figure.data[0].hovertext[0]
