"""A link or a reload gives back the view, also after a restart."""

import pytest
from playwright.sync_api import expect

from jitscope.graph.text import parse
from support.browser import (
    choose_pipeline,
    current_pass,
    open_page,
    patch_view,
    view_state,
    wait_for_page,
    wait_for_picture,
)
from support.corpus import cases

pytestmark = pytest.mark.browser

FROZEN = cases("slice_window_int32")[0]


def drawn(page):
    """The view without what belongs to the tab, and the cards and boxes on the canvas."""
    keys = "items => items.map(({dataset}) => dataset.node ?? dataset.group)"
    items = page.locator("#panes .sheet:not(.leaving) :is(.card, .box)").evaluate_all(keys)
    return view_state(page) | {"owner": None}, items


def many_scopes(count):
    scopes = [f"encoder_block_with_a_long_name_{n // 20}/sublayer_{n}" for n in range(count)]
    lines, last = ["x = Placeholder(dtype=f32, shape=[2])"], "x"
    for scope in scopes:
        for name, op in zip("abc", ("Neg", "Exp", "Tanh"), strict=True):
            lines.append(f"{scope}/{name} = {op}({last})")
            last = f"{scope}/{name}"
    return parse("\n".join(lines))


def test_a_view_of_any_size_comes_back_whole(page, site):
    graph = many_scopes(130)
    open_page(page, site, graph)
    while page.locator("#panes .sheet:not(.leaving) .folded").count():
        page.keyboard.press("e")
        wait_for_picture(page)
    patch_view(page, highlight=list(graph.nodes))
    before = drawn(page)
    assert len(before[0]["opened"]) > 100 and len(page.url) > 20_000
    page.reload()
    wait_for_page(page)
    assert drawn(page) == before
    elsewhere = page.context.new_page()
    elsewhere.goto(page.url)
    wait_for_page(elsewhere)
    assert drawn(elsewhere) == before


def test_a_fold_around_the_selection_the_tab_and_the_camera_come_back(page, site):
    open_page(page, site, document="demo:moving-window", selected="dense/Tanh")
    page.locator("#panes [data-folds]").first.click()
    wait_for_picture(page)
    page.keyboard.press("+")
    page.keyboard.press("Shift+ArrowLeft")
    page.wait_for_url("**at=**")
    page.get_by_role("tab", name="Trace").click()
    page.wait_for_url("**tab=Trace**")
    expect(page.get_by_label("Overlay")).to_have_value("none")
    folded = page.locator("#panes .sheet:not(.leaving) .folded")
    before, place = drawn(page), folded.bounding_box()
    page.reload()
    wait_for_page(page)
    expect(page.get_by_role("tab", name="Trace")).to_have_attribute("aria-selected", "true")
    assert drawn(page) == before
    assert folded.bounding_box() == pytest.approx(place, abs=3)


def test_another_pipeline_keeps_the_stages_name(page, site):
    open_page(page, site, document="demo:moving-window", stage=5)
    expect(current_pass(page)).to_have_text("must-be-const")
    choose_pipeline(page, "jit-compile")
    expect(page.locator("#graph-stages")).to_contain_text("cluster-all")
    expect(current_pass(page)).to_have_text("must-be-const")
    assert view_state(page)["stage"] == 3


def test_a_step_past_the_workload_becomes_the_last(page, site):
    open_page(page, site, document="demo:strided-and-pad", step=20)
    expect(page.locator("#step")).to_have_value("step 7")
    page.fill("#step", "step 30")
    expect(page.locator("#step")).to_have_value("step 7")


def test_links_and_open_pages_outlive_a_restart(unchecked_page, served):
    page = unchecked_page
    served.start(FROZEN.path, "--feeds", FROZEN.folder / "feeds.npz")
    links = {}
    for name, query in (("file", ""), ("demo", "document=demo:attention")):
        page.goto(f"{served.url}?{query}&stage=2")
        wait_for_page(page)
        choose_pipeline(page, "fix-jit-compile")
        expect(page.locator("#graph-stages")).to_contain_text("cluster-all")
        wait_for_picture(page)
        expect(page.locator("#verdict .headline")).to_be_visible()
        links[name] = page.url, drawn(page), page.inner_text("#verdict .headline")
    page.get_by_role("tab", name="Edit").click()

    served.restart()
    page.fill("#scratch-text", "x = Placeholder(dtype=f32, shape=[2])\ny = Sigmoid(x)")
    sigmoid = page.locator("#canvas svg text", has_text="Sigmoid")
    expect(sigmoid).to_be_attached()
    typed = page.url

    served.restart()
    for url, view, headline in links.values():
        page.goto(url)
        wait_for_page(page)
        expect(page.locator("#verdict .headline")).to_have_text(headline)
        assert drawn(page) == view
    page.evaluate("localStorage.clear(); sessionStorage.clear()")
    page.goto(typed)
    expect(sigmoid).to_be_attached()
