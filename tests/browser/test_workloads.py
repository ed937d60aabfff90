"""Getting a model and its workload into the page."""

import shutil

import pytest
from playwright.sync_api import expect

from jitscope.components.documents.registry import documents
from jitscope.components.documents.uploads import MAX_UPLOAD_BYTES
from jitscope.formats import Selection, load
from support.browser import open_page, upload_folder, view_state
from support.corpus import FORMATS

pytestmark = pytest.mark.browser

SAVED = FORMATS / "saved_model"
FROZEN = FORMATS / "frozen"


def drop(page, zone, path):
    """As from a file manager, which alone can drop a folder."""
    page.hover(zone)
    box = page.locator(zone).bounding_box()
    at = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "data": data, **at})


def test_the_editor_follows_the_signature_and_keeps_the_workload(page, site):
    open_page(page, site, SAVED / "model")
    loaded = page.locator(".stage", has_text="loaded").locator(".effect").inner_text()
    expect(page.locator("#graph-title")).to_contain_text(f"serving_default · {loaded}")

    page.click("#workload")
    page.fill("#workload-inputs", "serving_default_x=[2,1|2,3]")
    page.click("#workload-signature")
    page.get_by_role("option", name="encode").click()
    expect(page.locator("#workload-inputs")).to_have_value("x=[2,1|2,3]")
    page.click("#workload-apply")
    expect(page.locator("#workload")).to_have_text("Workload: 10 steps")
    expect(page.locator("#graph-title")).to_contain_text("encode")
    expect(page.locator("#verdict")).to_contain_text("follows from 'x'")

    document = view_state(page)["document"]
    page.click("#workload")
    page.get_by_role("tab", name="File").click()
    page.click("#workload-apply")
    expect(page.locator("#error")).to_contain_text("No file is chosen")
    page.locator("#workload-file input").set_input_files(SAVED / "expected.npz")
    expect(page.locator("#error")).to_contain_text("not what it takes")
    assert view_state(page)["document"] == document


def test_a_workload_comes_with_its_folder_or_zip_and_not_with_the_next_path(page, site, tmp_path):
    archive = shutil.make_archive(tmp_path / "export", "zip", SAVED)
    open_page(page, site)
    page.click("#open")
    upload_folder(page, SAVED)
    expect(page.locator("#verdict")).to_contain_text("The workload is 'feeds.npz'")
    expect(page.locator("#workload")).to_have_text("Workload: 6 steps")

    page.click("#open")
    page.fill("#open-path", str(FROZEN / "model.pb"))
    page.fill("#open-feeds", str(FROZEN / "feeds.npz"))
    page.click("#open-submit")
    expect(page.locator("#graph-title")).to_contain_text("model.pb")
    page.click("#open")
    page.fill("#open-path", str(FROZEN / "model.pbtxt"))
    page.click("#open-submit")
    expect(page.locator("#graph-title")).to_contain_text("model.pbtxt")
    expect(page.locator("#workload")).to_have_text("Workload")

    page.click("#open")
    page.locator(".uploads input:not([webkitdirectory])").set_input_files(archive)
    expect(page.locator("#workload")).to_have_text("Workload: 6 steps")
    page.click("#workload")
    expect(page.get_by_text("In use: feeds.npz, which came with the graph.")).to_be_visible()


def sparse_file(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def test_too_large_a_file_is_refused_with_the_limit_and_the_way_out(page, site, tmp_path):
    open_page(page, site)
    page.click("#open")
    files = page.locator(".uploads input:not([webkitdirectory])")
    files.set_input_files(sparse_file(tmp_path / "big.pb", 2 << 30))
    refusal = "is too large to upload. It holds 2 GiB, over the limit of 160 MiB. Press Open, and"
    expect(page.locator("#error")).to_contain_text(f"big.pb {refusal}")
    page.keyboard.press("Escape")
    page.click("#workload")
    page.get_by_role("tab", name="File").click()
    page.locator("#workload-file input").set_input_files(sparse_file(tmp_path / "big.npz", 2 << 30))
    expect(page.locator("#error")).to_contain_text(f"big.npz {refusal}")


def test_what_is_dropped_is_measured_as_a_whole(page, site, browser, tmp_path):
    if browser.browser_type.name != "chromium":
        pytest.skip("Only Chromium can be made to drop a folder.")
    folder = shutil.copytree(SAVED, tmp_path / "export")
    halves = [sparse_file(folder / "model" / name, MAX_UPLOAD_BYTES // 2) for name in "ab"]
    open_page(page, site)
    page.click("#open")
    drop(page, ".uploads .drop-zone", folder)
    expect(page.locator("#error")).to_contain_text("files are too large to upload")
    for half in halves:
        half.unlink()
    drop(page, ".uploads .drop-zone", folder)
    expect(page.locator("#workload")).to_have_text("Workload: 6 steps")

    page.click("#workload")
    drop(page, "#workload-file .drop-zone", SAVED / "expected.npz")
    expect(page.locator("#error")).to_contain_text("not what it takes")


def test_a_fallbacks_mark_explains_its_own_call(page, site):
    selection = Selection(inputs=["position=[]:0|1|2"], steps=3)
    open_page(page, site, documents.open(load("demo:size-minus-one"), selection, policy="lazy"))
    page.click("#run")
    page.locator("#timeline .trace:last-child .point").last.click(force=True)
    details = page.locator("#compilation")
    expect(details).to_contain_text("in step 2")
    expect(details).to_contain_text("1 call ran without XLA")
    page.wait_for_function("jitscope.state().step === 2")
