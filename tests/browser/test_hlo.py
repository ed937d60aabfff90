import time

import pytest
from playwright.sync_api import expect

from jitscope.components.documents.recordings import open_recording
from jitscope.components.documents.registry import documents
from jitscope.components.jobs.runs import runs
from jitscope.formats import load
from support.browser import open_page, patch_view, view_state, wait_for_picture
from support.hlo import DUMPS
from support.watching import watch

pytestmark = pytest.mark.browser


def go_to(page, stage):
    page.locator(".stage", has=page.get_by_text(stage, exact=True)).last.click()
    wait_for_picture(page)


def test_the_selection_follows_an_instruction_into_a_fusion_and_a_reload_keeps_it(page, site):
    open_page(page, site, DUMPS / "jax_conv_loop", selected="mul.6")
    expect(page.get_by_role("tab")).to_have_text(["Verdict", "Node", "XLA"])
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_hidden()
    expect(page.locator(".stage-unchanged").first).to_have_text("layout-assignment")
    go_to(page, "fusion")
    assert view_state(page)["selected"] == "mul.1"
    page.reload()
    expect(page.locator("#node")).to_contain_text("moved into the fusion broadcast_multiply_fusion")
    page.locator("#node").get_by_role(
        "button", name="broadcast_multiply_fusion", exact=True
    ).click()
    expect(page.locator(".box.fusion.new.selected")).to_be_attached()
    patch_view(page, closed=["caller:broadcast_multiply_fusion"])
    expect(page.locator(".folded.fusion")).to_have_count(1)

    page.get_by_role("tab", name="XLA").click()
    expect(page.locator("#xla-charts .js-plotly-plot")).to_have_count(3)
    page.get_by_label("Which pass first made").fill("copy")
    page.keyboard.press("Enter")
    page.locator("#xla-first button").first.click()
    expect(page.locator(".sheet:not(.leaving) .card.lit")).to_have_count(8)


def test_a_finding_and_the_list_of_modules_lead_to_another_module(page, site):
    open_page(page, site, DUMPS / "jax_three_shapes")
    page.locator(".finding-shape").get_by_role("button", name="module_0006").click()
    expect(page.locator("#canvas")).to_contain_text("f32[5,16]")
    page.locator("#module").click()
    page.get_by_role("option", name="exp · module_0008").click()
    expect(page.locator(".sheet:not(.leaving) .card")).to_have_count(2)
    page.go_back()
    expect(page.locator("#module")).to_have_value("score · module_0006")


def test_a_node_lights_its_instructions_and_an_instruction_its_node(page, site):
    open_page(page, site, document="demo:moving-window", selected="dense/Tanh")
    expect(page.get_by_role("tab", name="XLA")).to_be_hidden()
    page.get_by_role("button", name="Light its HLO").click()
    lit = page.locator(".sheet:not(.leaving) .card.lit")
    expect(lit).to_contain_text("tanh")
    go_to(page, "after_optimizations")
    patch_view(page, selected=lit.first.get_attribute("data-node"), origin=None)
    expect(page.locator("#node")).to_contain_text("From the nodedense/Tanh")
    go_to(page, "cluster")
    assert view_state(page)["selected"] == "dense/Tanh"


def test_the_lesson_on_the_padder_crosses_from_the_graph_to_the_dump_and_back(page, site):
    open_page(page, site, document="demo:dynamic-padder")
    page.get_by_role("button", name="Start the lesson").click()
    card, selected = page.locator(".lesson"), page.locator(".sheet:not(.leaving) .card.selected")
    for button, op in (("Next", "XlaSet"), ("Next", "Select"), ("Back", "set-dimension-size")):
        expect(selected).to_contain_text(op)
        card.get_by_role("button", name=button).click()
    expect(selected).to_contain_text("peak/mask")


def test_a_recorded_compilation_opens_its_passes(page, site, tmp_path):
    program = "import jax; jax.jit(lambda x: jax.lax.erf(x) * x)(1.0)  # the only line"
    page.goto(site.url + open_recording(watch(tmp_path, program, "--xla").recording))
    page.get_by_role("link", name="Open XLA's passes").click()
    page.locator("#canvas-slot .sheet .card", has_text="erf").click()
    expect(page.locator("#node .source")).to_contain_text("# the only line")


def test_a_link_into_xla_compiles_again_and_waiting_can_be_cancelled(page, site):
    busy = runs.worker.submit(lambda _: time.sleep(600))
    document = documents.open(load("demo:moving-window"))
    open_page(page, site, document)
    page.get_by_role("button", name="Go on into XLA's passes").click()
    page.locator(".stages").get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("button", name="Go on into XLA's passes")).to_be_visible()
    busy.cancel()
    wait_for_picture(page)
    open_page(page, site, document, xla="true", stage=99)
    expect(page.locator("#pass-summary")).to_contain_text("after_optimizations")
