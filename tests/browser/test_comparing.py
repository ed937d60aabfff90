"""A comparison says what `jitscope diff` says, in the list, on the canvas and in the Node tab."""

import pytest
from playwright.sync_api import expect

from support.browser import current_pass, open_page, patch_view, view_state, wait_for_picture
from support.corpus import cases

pytestmark = pytest.mark.browser


def compare_with(page, path):
    page.click("#open")
    page.get_by_text("Compare with the open graph").click()
    page.fill("#open-path", str(path))
    page.keyboard.press("Enter")
    expect(page.locator("#pass-summary")).to_contain_text("Differences")
    wait_for_picture(page)


def test_a_change_inside_a_function_is_listed_marked_and_shown(page, site, tmp_path):
    original = cases("const_nested_calls")[0].path
    edited = tmp_path / original.name
    edited.write_text(original.read_text().replace('op: "FloorDiv"', 'op: "FloorMod"', 1))
    open_page(page, site, edited)
    compare_with(page, original)
    for path in (original, edited):
        expect(page.locator("#pass-summary")).to_contain_text(str(path))
    expect(page.locator("#decisions")).to_contain_text("which differs")
    expect(page.locator("#panes .card.changed").first).to_be_attached()

    page.locator("#decisions .decision", has_text="FloorDiv → FloorMod").click()
    wait_for_picture(page)
    page.locator("#panes .sheet:not(.leaving) .card.changed.lit .title").first.click(force=True)
    expect(page.locator("#node")).to_contain_text("op: FloorDiv → FloorMod")
    page.get_by_role("button", name="Stop comparing").click()
    expect(page.locator("#node")).not_to_contain_text("FloorDiv → FloorMod")


def test_a_graph_is_the_same_as_itself_on_every_stage(page, site):
    path = cases("slice_in_loop")[0].path
    open_page(page, site, path, stage=7)
    expect(current_pass(page)).to_have_text("increase-dynamism")
    compare_with(page, path)
    for name in ("increase-dynamism", "decluster"):
        expect(page.locator("#pass-summary")).to_contain_text(f"after {name}, to")
        expect(page.locator("#decisions")).to_have_text("The graphs are the same.")
        wait_for_picture(page)
        assert not page.locator("#panes .card:is(.added, .removed, .changed)").count()
        page.locator("#next-stage").click()


@pytest.mark.parametrize(
    "view",
    [
        {"hidden": ["Slice"]},
        {"focus": "descendants", "focus_on": ["dense/Tanh"]},
        {"stage": 7, "mode": "after", "compact": "true"},
    ],
)
def test_a_search_hit_is_shown_whatever_hid_it(page, site, view):
    open_page(page, site, document="demo:moving-window", selected="window", **view)
    expect(page.locator("#notice")).to_contain_text("window is selected, but")
    patch_view(page, selected=None)
    page.fill("#search", "window")
    page.keyboard.press("Enter")
    expect(page.locator('#panes .card.selected[data-node="window"]')).to_be_visible()
    assert view_state(page)["selected"] == "window"
    expect(page.locator("#notice")).to_be_hidden()
