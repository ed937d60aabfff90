import pytest
from playwright.sync_api import expect

import jitscope
from jitscope.components.documents.registry import documents
from jitscope.components.jobs.runs import runs
from jitscope.formats import load
from jitscope.formats.saving import write_graph
from support.browser import current_pass, open_page, upload_folder, view_state, wait_for_picture
from support.corpus import FORMATS, cases

pytestmark = pytest.mark.browser

FROZEN = cases("slice_window_int32")[0]


def figures(page, panel):
    return page.locator(f"#{panel} .figures strong")


def run(page):
    page.click("#run")
    page.wait_for_selector("#timeline .point")
    return figures(page, "run-body")


def upload(page, *paths):
    page.click("#open")
    page.locator(".uploads input:not([webkitdirectory])").set_input_files(paths)


def test_from_the_demo_to_a_frozen_graph_of_ones_own(page, site, tmp_path):
    open_page(page, site)
    expect(figures(page, "verdict")).to_have_text(["10", "1"])
    page.locator(".finding > button").click()
    assert view_state(page)["focus_on"] == ["position", "window"]
    page.keyboard.press("Escape")

    for key, name in [("ArrowRight", "prune"), ("]", "must-be-const"), ("]", "cluster")]:
        page.keyboard.press(key)
        expect(current_pass(page)).to_have_text(name)
    page.keyboard.press("ArrowRight")
    page.locator("#decisions .applied", has_text="window").click()
    assert "window" in view_state(page)["highlight"]

    expect(run(page)).to_have_text(["10", "1"])
    page.locator("#timeline .point").nth(3).click(force=True)
    expect(page.locator("#compilation")).to_contain_text("i32[1] = [2] → i32[1] = [3]")
    expect(current_pass(page)).to_have_text("cluster")
    assert (view_state(page)["step"], view_state(page)["highlight"]) == (3, ["position", "window"])

    frozen = tmp_path / "frozen.pb"
    write_graph(FROZEN.graph, frozen)
    upload(page, frozen, FROZEN.folder / "feeds.npz")
    expect(page.locator("#graph-title")).to_contain_text("frozen.pb")
    expect(page.locator("#run-body")).to_contain_text("Measure it")
    steps = str(len(FROZEN.program.workload))
    expect(figures(page, "verdict")).to_have_text([steps, "1"])
    expect(run(page)).to_have_text([steps, "1"])


def test_the_fix_is_proved_and_downloaded_and_another_tab_sees_none_of_it(page, site, tmp_path):
    open_page(page, site, "demo:size-minus-one")
    page.click("#fix")
    expect(page.locator("#fix-body")).to_contain_text("The outputs agree")
    before, after = map(int, figures(page, "fix-body").all_inner_texts())
    assert after < before
    with page.expect_download() as download:
        page.click("#fix-download")
    path = tmp_path / download.value.suggested_filename
    download.value.save_as(path)
    assert path.name == "size-minus-one-fixed.pb"
    assert load(path).graph.nodes_with_op("StatefulPartitionedCall")

    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator("#graph-stages")).to_contain_text("increase-dynamism")
    other.locator("#pipeline").click()
    expect(other.get_by_role("option", name="marked", exact=True)).to_be_visible()
    other.get_by_role("option", name="fix", exact=True).click()
    expect(other.locator("#graph-stages")).to_contain_text("dynamic-windows")
    expect(other.locator("#fix-body")).to_contain_text("Compile less")
    assert documents.get(view_state(page)["document"]).choice.pipeline == "tensorflow"
    expect(page.locator("#fix-body")).to_contain_text("The outputs agree")


def test_bad_input_keeps_the_open_graph_and_good_input_revises_it(page, site, tmp_path):
    open_page(page, site, stage=6, selected="window")
    (tmp_path / "bad.graph").write_text("x = <b>")
    upload(page, tmp_path / "bad.graph")
    expect(page.locator("#error")).to_contain_text("line 1", ignore_case=True)
    page.keyboard.press("Escape")

    page.click("#workload")
    page.fill("#workload-inputs", "<b>x</b>=f32[2]")
    page.click("#workload-apply")
    expect(page.locator("#error")).to_contain_text("'<b>x</b>'")
    page.fill("#workload-inputs", "position=int32[1]:5|7")
    page.fill("#workload-steps", "3")
    page.click("#workload-apply")
    expect(page.locator("#workload")).to_have_text("Workload: 3 steps")
    expect(page.locator("#error")).to_be_hidden()
    page.fill("#step", "step 1")
    expect(page.locator("#node")).to_contain_text("i32[1] = [7]")

    expect(current_pass(page)).to_have_text("cluster")
    page.get_by_text("Options", exact=True).click()
    size = page.get_by_label("min_cluster_size")
    size.fill("-5")
    expect(page.locator("#error")).to_contain_text("must be a whole number")
    size.fill("50")
    expect(page.locator("#verdict")).to_contain_text("nothing is compiled")
    wait_for_picture(page)
    assert view_state(page)["selected"] == "window"
    page.go_back()
    expect(page.locator("#verdict")).to_contain_text("Nothing recompiles")


def test_show_serves_a_graph_from_python(browser):
    shown = jitscope.show("demo:nested-loops", wait=False)
    with browser.new_page() as tab:
        tab.goto(shown.url)
        expect(tab.locator("#graph-title")).to_contain_text("nested-loops")
    assert f'src="{shown.url}"' in shown._repr_html_()
    shown.close()


def test_runs_go_to_the_chosen_device(page, site, monkeypatch):
    monkeypatch.setattr(runs, "device", "cpu:7")
    open_page(page, site)
    page.click("#run")
    expect(page.locator("#run-body")).to_contain_text("There is no device 'cpu:7'")


def test_folders_upload_whole_and_a_second_graph_is_compared_by_path(page, site):
    open_page(page, site, gallery="true")
    upload_folder(page, FORMATS / "saved_model")
    saved = load(FORMATS / "saved_model")
    expect(page.locator("#graph-title")).to_contain_text(saved.format)
    uploaded = documents.get(view_state(page)["document"]).model
    assert uploaded.variables.keys() == saved.variables.keys() != set()

    page.click("#open")
    upload_folder(page, FORMATS / "tf_pass_dump")
    page.locator(".stage-notable", has_text="MarkForCompilation").click()
    expect(page.locator("#decisions")).to_contain_text("_XlaCluster")

    page.click("#open")
    page.get_by_text("Compare with the open graph").click()
    page.fill("#open-path", f'"{FROZEN.path}"')
    page.keyboard.press("Enter")
    expect(page.locator("#pass-summary")).to_contain_text("graph.pbtxt, as loaded, to the open one")
