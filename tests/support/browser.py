"""One server and one browser for all the tests that drive the page.

Import the fixtures into a conftest.py: `from support.browser import browser, page, site`.
"""

import os
import shutil
from urllib.parse import urlencode

import pytest

from jitscope.components.documents.document import Document
from jitscope.components.documents.registry import documents
from jitscope.formats import Model, load
from jitscope.graph import Graph
from support.serving import Served

CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")
TIMEOUT_MS = 60_000
# Playwright loses track of a page that Firefox brings back from its back-forward cache.
_FIREFOX = {"ui.prefersReducedMotion": 1, "browser.sessionhistory.max_total_viewers": 0}


@pytest.fixture(scope="session")
def site():
    """A running `Server`, whose bare address opens the moving-window demo."""
    from jitscope.components.server.site import Server

    server = Server()
    server.show(documents.get("demo:moving-window"))
    yield server
    server.close()


@pytest.fixture(scope="session")
def browser():
    """The system's Chromium, or else Playwright's. `JITSCOPE_FIREFOX` names a Firefox to use."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT_MS)
    executable = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)
    with sync_playwright() as playwright:
        if firefox := os.environ.get("JITSCOPE_FIREFOX"):
            _fill_by_typing()
            launched = playwright.firefox.launch(
                channel="moz-firefox", executable_path=firefox, firefox_user_prefs=_FIREFOX
            )
        else:
            launched = playwright.chromium.launch(executable_path=executable)
        yield launched
        launched.close()


def _fill_by_typing():
    """In a stock Firefox, Playwright fills a field in a way that React does not notice."""
    from playwright.sync_api import Locator, Page

    def fill(field, text):
        field.select_text()
        field.press("Delete")
        field.press_sequentially(text)

    Locator.fill = fill
    Page.fill = lambda page, selector, text: fill(page.locator(selector), text)


def _new_context(browser):
    motion = "reduce" if browser.browser_type.name == "chromium" else "null"
    return browser.new_context(viewport={"width": 1280, "height": 800}, reduced_motion=motion)


@pytest.fixture
def page(browser, site):
    """A new tab. The test fails if the console is not clean or another host is asked."""
    context = _new_context(browser)
    tab = context.new_page()
    tab.set_default_timeout(TIMEOUT_MS)
    faults = []
    own = (site.url, "blob:", "data:")
    tab.on("pageerror", lambda error: faults.append(str(error)))
    tab.on("console", lambda line: line.type in ("error", "warning") and faults.append(line.text))
    tab.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
    yield tab
    found = list(faults)
    context.close()
    assert not found, "\n".join(found)


@pytest.fixture
def unchecked_page(browser):
    """A tab whose requests may fail, as they do while its server is down."""
    context = _new_context(browser)
    context.set_default_timeout(TIMEOUT_MS)
    yield context.new_page()
    context.close()


@pytest.fixture
def served():
    server = Served()
    yield server
    server.stop()


def open_page(page, site, source=None, **view):
    """Opens a document, graph, path or `demo:NAME`, and waits for the picture and the panels."""
    page.goto(_address(site, source, view))
    wait_for_page(page)


def wait_for_page(page):
    page.wait_for_selector("#canvas-slot > #canvas")
    wait_for_picture(page)


def upload_folder(page, folder):
    if page.context.browser.browser_type.name == "firefox":
        pytest.skip("Playwright cannot choose a folder in a stock Firefox.")
    page.locator(".uploads input[webkitdirectory]").set_input_files(folder)


def choose_pipeline(page, name):
    page.locator("#pipeline").click()
    page.get_by_role("option", name=name, exact=True).click()


def click_to_revise(page, control):
    """Clicks, and waits for the tab to move to another document."""
    before = view_state(page)["document"]
    control.click()
    page.wait_for_function("key => jitscope.state().document !== key", arg=before)


def switch_policy(page, name):
    click_to_revise(page, page.locator("#policy").get_by_text(name))


def current_pass(page):
    return page.locator(".stage[aria-current=step] .stage-name")


def open_canvas(page, site, source=None, **view):
    """The same without the panels, whose scripts take most of a page's start."""
    nothing = "window.DashRenderer = class {}"
    page.route("**/_dash-component-suites/**", lambda route: route.fulfill(body=nothing))
    page.goto(_address(site, source, view))
    page.wait_for_selector("#canvas:is([data-status=complete], [data-status=failed])")


def wait_for_picture(page):
    """Until the picture shows the present view state, types and all."""
    page.wait_for_selector("#canvas[data-status=complete]")


def view_state(page):
    return page.evaluate("jitscope.state()")


def is_uncovered(element):
    """Whether it is on the screen, with nothing over its corners or its middle."""
    return element.evaluate("""element => {
        const box = element.getBoundingClientRect();
        const kin = element.closest(".pane") ?? element;
        return [[0.1, 0.1], [0.9, 0.1], [0.5, 0.5], [0.1, 0.9], [0.9, 0.9]].every(([x, y]) =>
            kin.contains(document.elementFromPoint(box.x + x * box.width, box.y + y * box.height)));
    }""")


def patch_view(page, **fields):
    page.evaluate("fields => jitscope.patch(fields)", fields)
    wait_for_picture(page)


def _address(site, source, view):
    if source is not None:
        view = {**view, "document": _document(source).key}
    return f"{site.url}?{urlencode(view, doseq=True)}"


def _document(source):
    if isinstance(source, Document):
        return source
    if isinstance(source, Graph):
        return documents.open(Model("test", "text form", source))
    return documents.open(load(source), source=str(source))
