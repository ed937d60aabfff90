"""Every lesson plays twice in a row on a small screen, with nothing over what it speaks of."""

import pytest
from playwright.sync_api import expect

from jitscope.components.documents.lessons import step_of
from jitscope.components.documents.registry import documents
from jitscope.formats.demos.catalog import list_demos
from jitscope.formats.recording import is_recording
from support.browser import is_uncovered, open_page, switch_policy, view_state, wait_for_picture

pytestmark = pytest.mark.browser

DEMOS = [f"demo:{demo.name}" for demo in list_demos() if not is_recording(demo.folder)]


def press(page, label):
    page.locator(".lesson").get_by_role("button", name=label).click()


def arrive(page, number):
    expect(page.locator(".lesson footer")).to_contain_text(f": {number + 1} of")
    wait_for_picture(page)
    page.wait_for_selector("#panes:not(.moving)")


def test_every_lesson_plays_twice_with_its_nodes_in_view(page, site):
    page.set_viewport_size({"width": 1280, "height": 720})
    open_page(page, site)
    covered = []
    for key in DEMOS:
        start = documents.get(key)
        page.evaluate("document => jitscope.patch({ document })", key)
        for _ in range(2):
            expect(page.locator(".lesson strong")).to_have_text(start.model.demo.title)
            for number, step in enumerate(start.model.lesson):
                press(page, "Next" if number else "Start the lesson")
                arrive(page, number)
                shown, meant = view_state(page), step_of(start, number)[1]
                for field in ("document", "stage", "selected", "tab"):
                    assert shown[field] == getattr(meant, field), (key, number, field)
                for name in filter(None, (step.select, *step.highlight)):
                    own = f':is([data-node="{name}"], [data-caller="{name}"])'
                    drawn = page.locator(f"#panes .sheet:not(.leaving) {own}")
                    if not is_uncovered(drawn.last):
                        covered.append((key, number + 1, name))
            press(page, "Finish")
    assert not covered


def test_a_question_is_about_its_step_whatever_was_switched(page, site):
    open_page(page, site, document="demo:lazy-fallback")
    press(page, "Start the lesson")
    arrive(page, 0)
    strict = view_state(page)["document"]
    switch_policy(page, "lazy")
    wait_for_picture(page)
    page.get_by_label("Your guess").fill("10")
    press(page, "Run it")
    expect(page.locator(".lesson")).to_contain_text("Right. 10 in 12 calls.")
    assert view_state(page)["document"] == strict
    page.reload()
    expect(page.locator(".lesson")).to_contain_text("Right. 10 in 12 calls.")


def test_back_into_an_earlier_lesson_goes_on_with_that_one(page, site):
    open_page(page, site, document="demo:attention")
    press(page, "Start the lesson")
    arrive(page, 0)
    page.evaluate("jitscope.patch({ document: 'demo:rebound' })")
    press(page, "Start the lesson")
    expect(page.locator(".lesson")).to_contain_text("This op moves no data")
    page.evaluate("history.go(-2)")
    expect(page.locator(".lesson")).to_contain_text("No value is needed")
    press(page, "Next")
    expect(page.locator(".lesson")).to_contain_text("The host pads the input")
