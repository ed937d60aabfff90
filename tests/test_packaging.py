"""The wheel holds all of the product, and serves the page from outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import urllib.request
import zipfile

import pytest

from support.corpus import ROOT

NOT_INSTALLED = (".*", "tests", "benchmarks", "tools", "docs", "build", "dist", "*.egg-info")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone") / "any name"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(*NOT_INSTALLED, "__pycache__"))
    return folder


@pytest.fixture(scope="module")
def installed(source, tmp_path_factory):
    built = shutil.copytree(source, source.with_name("built"))
    site = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", built]
    subprocess.run(command, check=True, capture_output=True)
    zipfile.ZipFile(next(built.glob("dist/*.whl"))).extractall(site)
    return site


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_every_module_asset_and_demo_is_in_the_wheel(source, installed):
    left_out = files_in(source) - files_in(installed / "jitscope")
    assert left_out == {"Makefile", "README.md", "constraints.txt", "pyproject.toml"}


def test_the_installed_command_serves_a_demo(installed):
    script = "import jitscope.cli as c; print(c.__file__, flush=True); c.main()"
    command = [sys.executable, "-c", script, "--no-browser", "--port", "0"]
    environment = os.environ | {"PYTHONPATH": str(installed)}
    with subprocess.Popen(
        command, cwd=installed, env=environment, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stdout.readline().startswith(str(installed))
            url = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline()).group()
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            page = direct.open(url, timeout=60).read().decode()
            assert 'id="canvas"' in page and "_dash-config" in page
            for asset in re.findall(r'(?:src|href)="(/assets/[^"]+)"', page):
                assert direct.open(url + asset[1:], timeout=60).status == 200
        finally:
            server.kill()
