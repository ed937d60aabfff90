"""Typed work is never dropped."""

import re

import pytest
from playwright.sync_api import expect

from jitscope.components.documents.registry import documents
from jitscope.formats import load
from support.browser import (
    click_to_revise,
    is_uncovered,
    open_page,
    patch_view,
    view_state,
    wait_for_page,
)

pytestmark = pytest.mark.browser


def typed(op):
    return f"x = Placeholder(dtype=f32, shape=[2])\ny = {op}(x)"


def press(page, label):
    page.get_by_role("button", name=label).click()


def test_the_scratch_pad_follows_typing_and_loses_nothing(page, site, tmp_path):
    open_page(page, site, document="demo:moving-window")
    page.get_by_role("tab", name="Edit").click()
    page.get_by_role("button", name="Edit the open graph").click()
    editor, status = page.locator("#scratch-text"), page.locator("#scratch-status")
    expect(status).to_contain_text("'position'")
    text = editor.input_value().replace("= Tanh(", "= Sigmoid(")
    editor.fill(text)
    sigmoid = page.locator("#canvas svg text", has_text="Sigmoid")
    expect(sigmoid).to_be_attached()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as GraphDef").click()
    download.value.save_as(tmp_path / "saved.pb")
    assert load(tmp_path / "saved.pb").graph["dense/Tanh"].op == "Sigmoid"

    broken = text.replace("Softmax(", "Softmax((")
    editor.fill(broken)
    status.get_by_role("button", name="Go to line 12").click()
    selected = editor.evaluate("e => e.value.slice(e.selectionStart, e.selectionEnd)")
    assert selected.startswith("scores = Softmax((")
    page.reload()
    wait_for_page(page)
    expect(sigmoid).to_be_attached()
    expect(editor).to_have_value(broken)


def test_every_text_that_was_typed_in_any_tab_can_be_brought_back(page, site):
    other = page.context.new_page()
    for tab, op in ((page, "Exp"), (other, "Neg")):
        open_page(tab, site, tab="Edit")
        tab.fill("#scratch-text", typed(op))
        expect(tab.locator("#graph-title")).to_contain_text("scratch pad")
    editor = page.locator("#scratch-text")
    for demo, op in (("attention", "Softmax"), ("rebound", "Minimum")):
        patch_view(page, document=f"demo:{demo}")
        expect(page.locator("#graph-title")).to_contain_text(demo)
        press(page, "Edit the open graph")
        expect(page.locator("#graph-title")).to_contain_text("scratch pad")
        expect(editor).to_have_value(re.compile(op))
    found = set()
    for _ in range(2):
        before = editor.input_value()
        press(page, "Bring back an earlier text")
        expect(editor).not_to_have_value(before)
        found.add(editor.input_value())
    assert found == {typed("Exp"), typed("Neg")}


def test_saving_takes_the_last_keystroke(page, site):
    open_page(page, site, tab="Edit")
    page.fill("#scratch-text", typed("Exp"))
    expect(page.locator("#graph-title")).to_contain_text("scratch pad")
    type_and_save = """text => {
        const editor = document.getElementById("scratch-text");
        editor.select();
        document.execCommand("insertText", false, text);
        document.getElementById("scratch-text-file").click();
    }"""
    with page.expect_download() as download:
        page.evaluate(type_and_save, typed("Neg"))
    assert download.value.path().read_text() == typed("Neg")


def test_a_link_to_the_edit_tab_keeps_its_graph(page, site):
    open_page(page, site, tab="Edit")
    page.fill("#scratch-text", typed("Exp"))
    open_page(page, site, document="demo:attention", tab="Edit")
    expect(page.locator("#scratch-status")).to_contain_text("Type to see")
    expect(page.locator("#graph-title")).to_contain_text("attention")


def test_an_error_covers_nothing_and_goes_with_the_next_action(page, site):
    open_page(page, site, tab="Edit")
    page.fill("#scratch-text", typed("Exp").replace("(x)", "(z)"))
    expect(page.locator("#scratch-status")).to_contain_text("Go to line 2")
    page.fill("#scratch-text", typed("Exp("))
    expect(page.locator("#scratch-status")).to_contain_text("the last good one")
    press(page, "Save as GraphDef")
    expect(page.locator("#error")).to_be_visible()
    assert is_uncovered(page.get_by_role("button", name="Save as text"))
    assert is_uncovered(page.get_by_role("button", name="Fit"))
    page.fill("#scratch-text", typed("Exp"))
    expect(page.locator("#error")).to_be_hidden()


def test_a_workload_that_was_typed_outlives_its_dialog(page, site):
    open_page(page, site)
    page.click("#workload")
    page.fill("#workload-inputs", "position=i32[1]:4|5|6")
    page.keyboard.press("Escape")
    expect(page.locator("#workload-apply")).to_be_hidden()
    page.click("#workload")
    expect(page.locator("#workload-inputs")).to_have_value("position=i32[1]:4|5|6")
    click_to_revise(page, page.locator("#workload-apply"))
    expect(page.locator("#workload-apply")).to_be_hidden()
    assert documents.get(view_state(page)["document"]).selection.inputs == (
        "position=i32[1]:4|5|6",
    )
