"""A job belongs to its tab, and can always be seen and cancelled."""

import pytest
from playwright.sync_api import expect

from jitscope.components.documents.registry import documents
from jitscope.components.jobs.runs import runs
from jitscope.formats import Model, Selection
from jitscope.formats.demos.catalog import find_demo
from jitscope.graph.text import parse
from support.browser import open_page, view_state, wait_for_page
from support.running import counting_loop

pytestmark = pytest.mark.browser

WINDOW = (find_demo("moving-window").folder / "model.graph").read_text().replace("[16]", "[?]")
INPUTS = ["signal=f32[2000]", "position=i32[1]:0..1000"]


def start_long_run(page, site):
    model = Model("long", "text form", parse(WINDOW))
    open_page(page, site, documents.open(model, Selection(inputs=INPUTS, steps=1000)))
    page.click("#run")
    expect(page.locator("#run-body")).to_contain_text("of 2,000 steps")


def switch_policy(page, name):
    before = view_state(page)["document"]
    page.locator("#policy").get_by_text(name).click()
    page.wait_for_function("key => jitscope.state().document !== key", arg=before)


def test_a_run_outlives_a_reload_and_a_killed_worker(page, site):
    start_long_run(page, site)
    page.reload()
    expect(page.locator("#run-body")).to_contain_text("of 2,000 steps")
    page.click("#run-cancel")
    expect(page.locator("#run-body")).to_contain_text("Cancelled")

    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#run-body")).to_contain_text("of 2,000 steps")
    runs.worker._child._process.kill()
    expect(page.locator("#run-body")).to_contain_text("The worker process was killed")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#run-body")).to_contain_text("of 2,000 steps")

    switch_policy(page, "lazy")
    expect(page.locator("#run-body")).to_contain_text("Measure it")
    page.get_by_role("button", name="Cancel: Run").click()
    expect(page.locator(".job")).to_have_count(0)


def test_a_closed_tabs_job_can_be_cancelled_by_a_tab_that_it_holds_up(page, site):
    other = page.context.new_page()
    start_long_run(other, site)
    open_page(page, site, "demo:moving-window")
    page.click("#run")
    expect(page.locator("#run-body")).to_contain_text("Waiting for the worker")
    other.close()
    page.get_by_role("button", name="Cancel: Run, left behind").click()
    figures = page.locator("#run-body .figures strong")
    expect(page.locator("#timeline")).to_be_visible()

    switch_policy(page, "lazy")
    expect(page.locator("#run-body")).to_contain_text("Measure it")
    page.go_back()
    expect(figures).to_have_text(["10", "1"])


def test_a_stopped_server_is_reported_and_the_page_carries_on(unchecked_page, served, tmp_path):
    page = unchecked_page
    (tmp_path / "long.graph").write_text(WINDOW)
    served.start(tmp_path / "long.graph", *(f"--input={spec}" for spec in INPUTS), "--steps=1000")
    page.goto(served.url)
    wait_for_page(page)
    page.click("#run")
    expect(page.locator("#run-body")).to_contain_text("of 2,000 steps")
    served.stop()
    expect(page.locator("#notice")).to_contain_text("The server does not answer")
    served.start()
    expect(page.locator("#run-body")).to_contain_text("Measure it")
    expect(page.locator("#notice")).to_be_hidden()
    expect(page.locator(".job")).to_have_count(0)


def test_cancelling_a_prediction_leaves_another_tabs_alone(page, site):
    endless = Selection(inputs=["n=i32[]:900000..900001"], steps=1000)
    document = documents.open(Model("long", "text form", parse(counting_loop())), endless)
    other = page.context.new_page()
    for tab in (other, page):
        open_page(tab, site, document)
    page.locator("#verdict").get_by_role("button", name="Cancel").click()
    expect(page.locator("#verdict")).to_contain_text("Cancelled")
    other.reload()
    expect(other.locator("#verdict .waiting")).to_be_visible()
    other.close()

    page.get_by_role("button", name="Start again").click()
    page.locator("#verdict").get_by_role("button", name="Cancel").click()
    expect(page.locator("#verdict")).to_contain_text("Cancelled")
    document.verdict.settle(60)
    assert str(document.verdict.error) == "Cancelled."
