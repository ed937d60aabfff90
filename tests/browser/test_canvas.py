"""Whole flows on the canvas, by mouse and keyboard."""

from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from jitscope.components.documents.registry import documents
from jitscope.components.jobs.runs import AFTER, BEFORE, RUN
from jitscope.components.jobs.tickets import Ticket, tickets
from jitscope.graph.text import parse
from jitscope.runtime.results import ClusterStep, RunResult, StepResult
from jitscope.runtime.worker.parent import JobState
from support.browser import open_canvas, open_page, patch_view, view_state, wait_for_picture

pytestmark = pytest.mark.browser


def tower():
    """Ten stages of six blocks of four nodes, which is too many to open unfolded."""
    lines, last = ["x = Placeholder(dtype=f32, shape=[4])"], "x"
    for block in range(60):
        for op in ("Neg", "Identity", "Abs", "Tanh" if block == 57 else "Relu"):
            name = f"stage_{block // 6}/block_{block % 6}/{op.lower()}"
            lines.append(f"{name} = {op}({last})")
            last = name
    return parse("\n".join(lines))


def card(page, name):
    return page.locator(f'#canvas .card:is([data-node="{name}"], [data-group="{name}"])')


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        wait_for_picture(page)


def click(page, element, **options):
    element.click(**options)
    wait_for_picture(page)


def place(element):
    box = element.locator("> .body").last.bounding_box()
    return pytest.approx((box["x"] + box["width"] / 2, box["y"]), abs=2)


def stage_named(document, name):
    document.passes.settle()
    return [stage.name for stage in document.stages()].index(name)


def test_a_large_graph_opens_folded_and_is_explored_and_shared(page, site):
    open_canvas(page, site, tower())
    assert card(page, "x").bounding_box()["height"] > 28
    expect(page.locator("#minimap")).to_be_hidden()
    click(page, card(page, "stage_0/"))
    expect(page.locator("#minimap")).to_be_visible()

    block = card(page, "stage_0/block_0/")
    was = place(block)
    click(page, block)
    assert place(page.locator('.box[data-group="stage_0/block_0/"]')).expected == was
    click(page, page.locator('[data-folds="stage_0/block_0/"]'))
    expect(block).to_be_visible()

    page.keyboard.press("/")
    page.keyboard.type("op:tanh")
    page.keyboard.press("Enter")
    hit = card(page, "stage_9/block_3/tanh")
    expect(hit).to_be_in_viewport()
    expect(hit).to_contain_class("selected")

    press(page, "f")
    expect(page.locator("#panes .card")).to_have_count(5)
    page.go_back()
    expect(card(page, "x")).to_be_attached()

    page.goto(page.url)
    expect(hit).to_be_in_viewport()
    wait_for_picture(page)
    press(page, "k", "k", "H")
    expect(page.locator("#filters")).to_have_text("Hiding Identity")
    expect(card(page, "stage_9/block_3/identity")).to_have_count(0)
    press(page, "L", "0")
    assert place(card(page, "stage_9/block_3/abs")).expected[0] < place(hit).expected[0]

    for extension in ("svg", "png"):
        page.keyboard.press("x")
        with page.expect_download() as download:
            page.get_by_text(f"Save as {extension.upper()}").click()
        saved = download.value.path()
        if extension == "svg":
            assert "Tanh" in "".join(ElementTree.parse(saved).getroot().itertext())
        else:
            assert saved.read_bytes().startswith(b"\x89PNG")


def test_stepping_keeps_the_selection_still_and_shows_what_changed(page, site, monkeypatch):
    document = documents.get("demo:moving-window")
    open_page(page, site, document, stage=stage_named(document, "cluster"))
    click(page, card(page, "dense/MatMul").locator(".tile"))
    was = place(card(page, "dense/MatMul"))

    page.keyboard.press("ArrowRight")
    removed, added = card(page, "window"), page.locator("#panes .card.added").first
    expect(removed).to_contain_class("removed")
    assert place(card(page, "dense/MatMul")).expected == was
    for key, hidden, shown in (("b", added, removed), ("a", removed, added)):
        press(page, key)
        expect(hidden).to_have_css("opacity", "0")
        expect(shown).to_have_css("opacity", "1")
        assert place(card(page, "dense/MatMul")).expected == was

    press(page, "n")
    expect(page.locator("#panes .selected:is(.added, .removed, .changed)")).to_have_count(1)
    page.keyboard.press("D")
    expect(page.locator(".text-diff .removed").first).to_contain_text("window = Slice(")
    page.keyboard.press("Escape")

    press(page, "s", "Shift+ArrowDown")
    left, right = (place(pane).expected for pane in card(page, "dense/MatMul").all())
    assert left[1] == pytest.approx(right[1], abs=1) and left[0] < right[0]

    press(page, "d", "v")
    page.get_by_label("Compare with").select_option("As loaded")
    expect(page.locator('#panes .box.new[data-cluster="cluster_0"]')).to_be_attached()

    measured = RunResult("cpu", (StepResult({"cluster_0": ClusterStep({"compile": 3})}, ()),))
    job = SimpleNamespace(poll=lambda: JobState("done", result={BEFORE: measured, AFTER: measured}))
    owner = view_state(page)["owner"]
    tickets.add(Ticket(owner, RUN, document.key, job))
    patch_view(page, overlay="compilations")
    expect(page.locator("#panes .heading.heat-4 .badge")).to_have_text("3 compilations")
    assert owner not in page.url


def test_a_must_be_const_path_is_followed_into_a_function_and_back(page, site):
    graph = parse("""
        x = Placeholder(dtype=f32, shape=[6])
        n = Placeholder(dtype=i32, shape=[2])
        twice = AddV2(n, n)
        y = PartitionedCall(x, twice, f=@fold)

        function fold(a: f32, s: i32) -> (r: f32) {
          r = Reshape(a, s)
          return r
        }
    """)
    open_canvas(page, site, graph)
    press(page, "m")
    click(page, card(page, "n"))
    expect(page.locator("#panes .card.lit")).to_have_count(3)
    expect(page.locator("#demand")).to_contain_text("'shape' operand of Reshape 'r'")

    click(page, page.get_by_text("Follow it in"))
    expect(page.locator("#breadcrumb button")).to_have_text(["test", "fold"])
    expect(card(page, "r")).to_contain_class("lit")
    press(page, "Backspace")
    click(page, page.locator('[data-function="fold"]'))
    assert view_state(page)["functions"] == ["fold"]

    page.keyboard.press("?")
    expect(page.locator("#sheet")).to_contain_text("Next changed node")


def test_a_stale_link_says_so_and_leads_back(page, site):
    open_canvas(page, site, document="gone")
    expect(page.locator("#notice")).to_contain_text("no longer open")
    page.get_by_role("link", name="Start again").click()
    expect(card(page, "window")).to_be_visible()
    assert page.url == site.url


def test_a_stages_own_overlay_can_be_turned_off_until_the_stage_is_left(page, site):
    document = documents.get("demo:moving-window")
    stage, picture = stage_named(document, "must-be-const"), page.locator("#panes .picture")
    open_canvas(page, site, document, stage=stage)
    expect(picture).to_contain_class("overlay-const")
    press(page, "m")
    expect(picture).not_to_contain_class("overlay-const")
    patch_view(page, stage=0)
    patch_view(page, stage=stage)
    expect(picture).to_contain_class("overlay-const")
