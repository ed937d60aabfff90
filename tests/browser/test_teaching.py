import pytest
from playwright.sync_api import expect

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


def test_no_quick_key_press_is_lost(page, site):
    open_page(page, site, document="demo:nested-loops", tab="Trace")
    page.locator("#trace-start").click()
    expect(page.locator("#trace")).to_contain_text("Firing 1 of")
    for key in "i" * 9 + "uu":
        page.keyboard.press(key)
    expect(page.locator("#trace")).to_contain_text("Firing 8 of")
    wait_for_picture(page)
    assert view_state(page)["highlight"] == [page.inner_text(".firing.present > :nth-child(2)")]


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
