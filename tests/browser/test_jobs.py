"""A job belongs to its tab, and can always be seen and cancelled.

Work that must still be under way is held up by the test, since a fast machine would end it.
"""

import threading
import time
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from jitscope.components.documents.registry import _GRACE_S, documents
from jitscope.components.jobs.runs import measure, runs
from jitscope.components.panels import run as run_panel
from jitscope.formats import load
from jitscope.graph.cancelling import stop_if_cancelled
from jitscope.passes import PassChoice, PassResult, registry
from support.browser import open_page, switch_policy, wait_for_page

pytestmark = pytest.mark.browser

DEMO = "demo:moving-window"
STALLED = "1 of 20 steps"

STALL_EVERY_RUN = """
import time
from jitscope.components.panels import run

run.measure = lambda *_: time.sleep(600)
"""


@pytest.fixture
def stalling(monkeypatch):
    """Until `undo`, a run gets no further than its first step."""

    def stall(program, plans, options, report):
        return measure(program, plans, options, lambda step: (report(step), time.sleep(600)))

    monkeypatch.setattr(run_panel, "measure", stall)
    return monkeypatch


@pytest.fixture
def held(add_pass):
    """A document whose first pass goes on until it is released or cancelled."""
    release, ended = threading.Event(), threading.Event()

    def hold(graph, _):
        try:
            while not release.wait(0.01):
                stop_if_cancelled()
        finally:
            ended.set()
        return PassResult(graph)

    add_pass("held", hold)
    choice = PassChoice(passes=["held", *registry.PIPELINES["tensorflow"]])
    document = documents.open(load(DEMO), choice=choice)
    yield SimpleNamespace(document=document, release=release, ended=ended)
    release.set()


def start_run(page, site):
    open_page(page, site, DEMO)
    page.click("#run")
    expect(page.locator("#run-body")).to_contain_text(STALLED)


def cancel_prediction(page):
    page.locator("#verdict").get_by_role("button", name="Cancel").click()
    expect(page.locator("#verdict")).to_contain_text("Cancelled")


def test_a_run_outlives_a_reload_and_a_killed_worker(page, site, stalling):
    start_run(page, site)
    page.reload()
    expect(page.locator("#run-body")).to_contain_text(STALLED)
    page.click("#run-cancel")
    expect(page.locator("#run-body")).to_contain_text("Cancelled")

    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#run-body")).to_contain_text(STALLED)
    runs.worker._child._process.kill()
    expect(page.locator("#run-body")).to_contain_text("The worker process was killed")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#run-body")).to_contain_text(STALLED)

    switch_policy(page, "lazy")
    expect(page.locator("#run-body")).to_contain_text("Measure it")
    page.get_by_role("button", name="Cancel: Run").click()
    expect(page.locator(".job")).to_have_count(0)


def test_a_closed_tabs_job_can_be_cancelled_by_a_tab_that_it_holds_up(page, site, stalling):
    other = page.context.new_page()
    start_run(other, site)
    stalling.undo()
    open_page(page, site, DEMO)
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


def test_a_stopped_server_is_reported_and_the_page_carries_on(unchecked_page, served):
    page = unchecked_page
    served.start(DEMO, prelude=STALL_EVERY_RUN)
    page.goto(served.url)
    wait_for_page(page)
    page.click("#run")
    expect(page.locator("#run-body")).to_contain_text("Starting JAX")
    served.stop()
    expect(page.locator("#notice")).to_contain_text("The server does not answer")
    served.start()
    expect(page.locator("#run-body")).to_contain_text("Measure it")
    expect(page.locator("#notice")).to_be_hidden()
    expect(page.locator(".job")).to_have_count(0)


def test_cancelling_a_prediction_leaves_another_tabs_alone(page, site, held):
    other = page.context.new_page()
    for tab in (other, page):
        open_page(tab, site, held.document)
        expect(tab.locator("#verdict")).to_contain_text("Running held")
    cancel_prediction(page)
    page.wait_for_timeout(1500 * _GRACE_S)
    other.reload()
    expect(other.locator("#verdict .waiting")).to_be_visible()
    held.release.set()
    expect(other.locator("#verdict .headline")).to_be_visible()
    expect(page.locator("#verdict")).to_contain_text("Cancelled")


def test_a_prediction_that_no_tab_waits_for_stops_and_can_start_again(page, site, held):
    def cancel_and_see_it_stop():
        expect(page.locator("#verdict")).to_contain_text("Running held")
        cancel_prediction(page)
        assert held.ended.wait(60)
        held.ended.clear()

    again = page.get_by_role("button", name="Start again")
    open_page(page, site, held.document)
    cancel_and_see_it_stop()
    assert str(held.document.verdict.error) == "Cancelled."
    again.click()
    cancel_and_see_it_stop()
    held.release.set()
    again.click()
    expect(page.locator("#verdict .headline")).to_be_visible()
