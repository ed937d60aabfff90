"""A recording's page."""

import jax
import numpy as np
from playwright.sync_api import expect

import jitscope
from jitscope.components.documents.recordings import open_recording
from jitscope.formats import load_any
from support.browser import open_page, wait_for_picture


def test_from_the_gallery_through_the_lesson_to_a_findings_graph_and_back(page, site):
    open_page(page, site, gallery="true")
    page.get_by_role("button", name="A real program, watched").click()
    page.get_by_role("link", name="Start the lesson").click()
    page.get_by_role("link", name="Next", exact=True).click()
    expect(page.locator(":target")).to_contain_text("Axis 1 of batch['tokens']")
    page.locator("#timeline rect:not(.first)").first.click()
    expect(page.locator("tr:target")).to_contain_text("batch['tokens']: int32[8,")

    page.locator("#value").get_by_role("link", name="Open its graph").click()
    wait_for_picture(page)
    expect(page.locator("#node .source mark")).to_contain_text("text[:, :filled]")
    expect(page.locator("#verdict .headline")).to_contain_text("6 compilations in 6 steps")
    page.go_back()
    expect(page.locator("#functions")).to_contain_text("next_token")


def test_the_page_follows_a_running_program_to_its_end(page, site, tmp_path):
    halve = jax.jit(lambda x: x / 2)
    with jitscope.watch(tmp_path):
        halve(np.ones(2))
        page.goto(site.url + open_recording(load_any(tmp_path)))
        expect(page.locator("#headline")).to_contain_text("still running. 1 compilation")
        page.click("#signature-1 summary")
        halve(np.ones(3))
        expect(page.locator("#shape mark")).to_contain_text("halve(np.ones(3))")
    expect(page.locator("#headline")).not_to_contain_text("still running")
    expect(page.locator("#signature-1")).to_have_attribute("open", "")
