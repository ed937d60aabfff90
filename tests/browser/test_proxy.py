"""The page under a path prefix, behind the real `jupyter-server-proxy`."""

import contextlib
import os
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

import jitscope
from support.browser import wait_for_page
from support.serving import free_port

pytestmark = pytest.mark.browser

PREFIX, TOKEN = "/user/ada/", "for-this-test"


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    """A Jupyter server as JupyterHub starts one. A browser takes `*.localhost` for loopback."""
    folder, port = tmp_path_factory.mktemp("jupyter"), free_port()
    options = [
        f"--port={port}",
        "--allow-root",
        f"--ServerApp.base_url={PREFIX}",
        "--ServerApp.allow_remote_access=True",
        f"--IdentityProvider.token={TOKEN}",
    ]
    own = {f"JUPYTER_{kind}_DIR": str(folder) for kind in ("CONFIG", "DATA", "RUNTIME")}
    command = [sys.executable, "-m", "jupyter_server", *options]
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | own, stderr=subprocess.PIPE, text=True
    ) as server:
        assert any("is running at" in line for line in server.stderr)
        yield f"http://hub.localhost:{port}"
        server.kill()


@pytest.fixture
def tab(unchecked_page, hub, monkeypatch):
    """Logged in through another tab, so that no late request of Jupyter's counts as ours."""
    monkeypatch.setenv("JUPYTERHUB_SERVICE_PREFIX", PREFIX)
    with unchecked_page.context.new_page() as login:
        login.goto(f"{hub}{PREFIX}?token={TOKEN}")
    return unchecked_page


def frame_address(shown):
    return re.search('src="(.*?)"', shown._repr_html_())[1]


def test_the_whole_page_works_under_the_hubs_prefix(tab, hub, monkeypatch):
    monkeypatch.setenv("JUPYTERHUB_PUBLIC_URL", hub + PREFIX)
    with contextlib.closing(jitscope.show("demo:moving-window", wait=False)) as shown:
        root, faults = hub + frame_address(shown), []
        own = (root, "data:", "blob:")
        tab.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        tab.on("response", lambda answer: answer.status < 400 or faults.append(answer.url))
        tab.on("pageerror", lambda error: faults.append(str(error)))
        tab.goto(root)
        wait_for_page(tab)
        tab.click("#run")
        tab.wait_for_selector("#timeline .point")
        tab.click("#open")
        tab.wait_for_function("document.querySelector('.demos img')?.naturalWidth")
        tab.get_by_role("button", name="A real program, watched").click()
        tab.locator("#value").get_by_role("link", name="Open its graph").click()
        expect(tab.locator("#verdict .headline")).to_contain_text("6 compilations in 6 steps")
        tab.go_back()
        tab.get_by_role("link", name="Open another").click()
        expect(tab.locator(".demos")).to_be_visible()
        assert not faults


def test_a_host_that_was_not_named_is_refused_with_the_way_out(tab, hub):
    with contextlib.closing(jitscope.show("demo:moving-window", wait=False)) as shown:
        assert tab.goto(hub + frame_address(shown)).status == 400
        expect(tab.locator("body")).to_contain_text("allow_hosts=['hub.localhost']")
    named = jitscope.show("demo:moving-window", wait=False, allow_hosts=["hub.localhost"])
    with contextlib.closing(named):
        tab.goto(hub + frame_address(named))
        expect(tab.locator("#graph-title")).to_contain_text("moving-window")
