import pytest
from playwright.sync_api import expect

from jitscope.formats import load
from support.browser import open_page, view_state, wait_for_picture

pytestmark = pytest.mark.browser


def test_a_lesson_moves_the_view_and_a_run_answers_its_question(page, site):
    open_page(page, site, document="demo:moving-window")
    page.get_by_role("button", name="Start the lesson").click()
    card = page.locator(".lesson")
    for number in (1, 2):
        expect(card).to_contain_text(f"{number} of 4")
        card.get_by_role("button", name="Next").click()
    page.get_by_label("Your guess").fill("3")
    assert (view_state(page)["mode"], view_state(page)["selected"]) == ("after", "window")
    card.get_by_role("button", name="Run it").click()
    expect(card).to_contain_text("You said 3. 10 in 10 calls.")


def test_a_trace_shows_iterations_and_dead_tensors(page, site):
    open_page(page, site, document="demo:nested-loops")
    page.get_by_role("tab", name="Trace").click()
    page.locator("#trace-start").click()
    for iterations in ("0", "0.0", "0.1"):
        page.get_by_role("button", name="Next iteration").click()
        expect(page.locator(".firing.present > :first-child")).to_have_text(iterations)
    expect(page.locator("#canvas svg text", has_text="dead").first).to_be_attached()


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
    wait_for_picture(page)
    expect(sigmoid).to_be_attached()
    expect(editor).to_have_value(broken)


def test_the_report_button_gives_a_page_that_works_offline(page, site, browser, tmp_path):
    open_page(page, site, document="demo:size-minus-one")
    with page.expect_download() as download:
        page.locator("#report").click()
    download.value.save_as(tmp_path / "report.html")
    offline = browser.new_context(offline=True).new_page()
    offline.goto((tmp_path / "report.html").as_uri())
    expect(offline.locator(".js-plotly-plot .main-svg .trace").first).to_be_attached()
    expect(offline.get_by_text("The outputs agree")).to_be_visible()
    offline.context.close()
