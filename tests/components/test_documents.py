import subprocess
import sys
import threading
import weakref

import pytest

from jitscope.components.documents.outline import outline
from jitscope.components.documents.registry import Documents, documents
from jitscope.components.documents.stages import on_named_stage
from jitscope.components.panels.decisions import decisions_of
from jitscope.components.widgets.showing import TabContext
from jitscope.formats import Model, Selection, load
from jitscope.graph import JitscopeError
from jitscope.graph.text import parse
from jitscope.passes import Kind, PassChoice, PassResult, registry
from jitscope.view import ViewState
from support.panels import open_graph, settled

DEMO = "demo:moving-window"


def test_the_store_loads_nothing_that_the_first_picture_does_not_need():
    heavy = "{'dash', 'plotly', 'jax', 'networkx', 'jitscope.runtime', 'jitscope.diagnosis'}"
    script = f"import sys, {Documents.__module__}; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_stages_are_the_loaded_graph_then_graph_passes_then_compile_time_passes():
    names = [stage.name for stage in settled(documents.open(load(DEMO))).stages()]
    assert names == ["loaded", *registry.PIPELINES["tensorflow"], *registry.COMPILE_TIME]


def test_the_loaded_graph_and_early_stages_never_wait_for_a_slow_pass(add_pass):
    release = threading.Event()
    add_pass("slow", lambda graph, _: release.wait(30) and PassResult(graph))
    document = documents.open(load(DEMO), choice=PassChoice(passes=["prune", "slow"]))
    assert document.stage(0).after is document.model.graph
    assert document.stage(1).name == "prune"
    pending = [entry.name for entry in outline(document, 0, None) if entry.is_pending]
    release.set()
    assert pending == ["slow"]
    assert document.stage(2).name == "slow"


def test_an_index_past_the_end_gives_the_last_stage():
    assert documents.open(load(DEMO)).stage(99).name == registry.COMPILE_TIME[-1]


@pytest.mark.parametrize(
    ("raised", "message"),
    [(JitscopeError("No good."), "No good."), (KeyError("k"), "failed unexpectedly (KeyError")],
)
def test_a_failing_pass_keeps_the_stages_before_it(add_pass, raised, message):
    def fail(graph, options):
        raise raised

    add_pass("failing", fail)
    document = open_graph("x = Const(1)\nreturn x", passes=["prune", "failing", "cluster"])
    *ended, failed = outline(document, 0, None)
    assert [entry.name for entry in ended] == ["loaded", "prune"]
    assert failed.name == "failing"
    assert message in str(failed.error)
    assert document.stage(5).name == "prune"


def test_a_failing_compile_time_pass_keeps_the_stages_before_it(add_pass):
    def fail(graph, options):
        raise JitscopeError("No good.")

    add_pass("failing", fail, Kind.COMPILE_TIME)
    document = settled(documents.open(load(DEMO), choice=PassChoice(also=["failing"])))
    *ended, failed = outline(document, 0, None)
    assert [entry.name for entry in ended if entry.is_compile_time] == [*registry.COMPILE_TIME]
    assert str(failed.error) == "No good."


def test_cancelling_keeps_the_stages_that_ended_and_starts_no_further_pass(add_pass):
    at_work, release, threads, ran = threading.Event(), threading.Event(), [], []

    def slow(graph, _):
        threads.append(threading.current_thread())
        at_work.set()
        return release.wait(30) and PassResult(graph)

    add_pass("slow", slow)
    add_pass("later", lambda graph, _: ran.append(graph) or PassResult(graph))
    document = documents.open(load(DEMO), choice=PassChoice(passes=["prune", "slow", "later"]))
    document.start()
    at_work.wait(30)
    document.cancel(step=0)
    assert str(document.verdict.error) == "Cancelled."
    assert document.stage(9).name == "prune"
    release.set()
    threads[0].join(30)
    assert (len(document.stages()), ran) == (2, [])


def test_a_workload_that_does_not_fit_still_leaves_a_graph_to_draw():
    document = settled(documents.open(load(DEMO), Selection(fetches=["nowhere"])))
    assert "nowhere" in str(document.verdict.error)
    assert document.stage(3).name == "loaded"
    assert document.feeds(0) == {}


def test_a_dump_shows_its_own_passes_each_against_the_one_before():
    first, second = parse("x = Const(1)"), parse("x = Const(1)\ny = Neg(x)")
    recorded = (
        ("same", first),
        ("adds", second),
        ("same again", parse("x = Const(1)\ny = Neg(x)")),
    )
    document = settled(documents.open(Model("dump", "dump", first, recorded=recorded)))
    entries = outline(document, 0, None)[1:]
    assert [(entry.name, entry.is_notable) for entry in entries] == [
        ("same", False),
        ("adds", True),
        ("same again", False),
    ]


def test_revising_makes_a_new_document_and_leaves_the_old_one_alone():
    original = documents.open(load(DEMO), pinned=True)
    revised = documents.revise(original, choice=PassChoice("fix"), policy="lazy")
    assert revised.key != original.key
    assert revised.model is original.model
    assert documents.get(original.key).choice.pipeline == "tensorflow"
    assert documents.get(revised.key).policy == "lazy"


def test_past_the_budget_the_document_used_longest_ago_is_forgotten():
    model = load(DEMO)
    store = Documents(budget=3 * documents.open(model).size_in_bytes)
    pinned = store.open(model, pinned=True)
    first, second, third = (store.open(model) for _ in range(3))
    store.get(first.key)
    store.open(model)
    assert [store.get(d.key) for d in (pinned, first, third)] == [pinned, first, third]
    with pytest.raises(JitscopeError, match="no longer open"):
        store.get(second.key)


def test_a_forgotten_documents_memory_is_freed_at_once():
    store = Documents(budget=10)
    first = weakref.ref(store.open(load(DEMO)))
    store.open(load(DEMO))
    store.open(load(DEMO))
    assert first() is None


def test_two_documents_fit_however_large_they_are():
    store = Documents(budget=10)
    opened = [store.open(load(DEMO)) for _ in range(2)]
    assert [store.get(document.key) for document in opened] == opened


def test_a_demos_name_is_a_key_and_a_path_is_not(tmp_path):
    assert Documents().get(DEMO).model.name == DEMO
    (tmp_path / "a.graph").write_text("x = Const(1)")
    with pytest.raises(JitscopeError, match="no longer open"):
        Documents().get(str(tmp_path / "a.graph"))


def test_a_view_stays_on_a_stage_that_failed_but_not_beyond(add_pass):
    def fail(graph, options):
        raise JitscopeError("No good.")

    add_pass("failing", fail)
    document = open_graph("x = Const(1)\ny = Neg(x)\nreturn x", passes=["prune", "failing"])
    assert [on_named_stage(document, ViewState(stage=n)).stage for n in (1, 2, 9)] == [1, 2, 2]
    assert not decisions_of(TabContext(document, ViewState(stage=2)))
    assert decisions_of(TabContext(document, ViewState(stage=1)))
