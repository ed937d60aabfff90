"""The manual's examples and the README's commands run, and their links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from support.corpus import ROOT
from support.tensorflow import WITH_JITSCOPE, python_with_tensorflow, tensorflow_python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
README = PAGES[0].read_text(encoding="utf-8")


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def commands(block):
    return [line.partition(" #")[0].strip() for line in block.splitlines()]


EXAMPLES = [
    pytest.param(
        code,
        id=f"{page.stem}-{number}",
        marks=[pytest.mark.reference] if "import tensorflow" in code else [],
    )
    for page in PAGES
    for number, code in enumerate(blocks(page.read_text(encoding="utf-8"), "python"))
    if re.search(r"^(import|from) jitscope", code, re.MULTILINE)
]
SETUP, WATCH, STABILIZE, FIX, PASSES = map(commands, blocks(README, "sh"))


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs(code, tmp_path):
    if "import tensorflow" in code:
        done = tensorflow_python("-c", WITH_JITSCOPE + code, cwd=tmp_path)
    else:
        (tmp_path / "example.py").write_text(code)
        done = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr


class Shell:
    """A reader's terminal in a clone, with the environment activated."""

    def __init__(self, folder):
        (folder / "docs").symlink_to(ROOT / "docs")
        self.folder = folder
        path = [folder / "bin", Path(sys.executable).parent, os.environ["PATH"]]
        environment = os.environ | {"PATH": os.pathsep.join(map(str, path)), "XLA_FLAGS": ""}
        self._options = dict(cwd=folder, env=environment, text=True)

    def install_tensorflow(self):
        """Makes `python` the reference environment's, with jitscope and all that it needs."""
        start = "import runpy, sys; del sys.argv[0]; runpy.run_path(sys.argv[0], None, '__main__')"
        command = shlex.join([python_with_tensorflow(), "-c", WITH_JITSCOPE + start])
        python = self.folder / "bin" / "python"
        python.parent.mkdir()
        python.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        python.chmod(0o755)

    def run(self, command):
        done = subprocess.run(["bash", "-c", command], capture_output=True, **self._options)
        assert done.returncode == 0, done.stderr
        return done

    def serve(self, command):
        """The page that a command serves."""
        arguments = [*shlex.split(command), "--no-browser", "--port", "0"]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, **self._options) as server:
            try:
                url = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline()).group()
                direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                return direct.open(url, timeout=120).read().decode()
            finally:
                server.kill()


@pytest.fixture
def shell(tmp_path):
    return Shell(tmp_path)


def test_the_readme_tests_as_ci_does():
    in_ci = re.findall(r"^make .*", (ROOT / ".ci" / "run").read_text(), re.MULTILINE)
    assert [command for command in SETUP if command.startswith("make")] == ["make run", *in_ci]


def test_the_readme_watches_a_script(shell):
    watch, show = WATCH
    verdict = shell.run(watch).stderr
    assert "Axis 1 of `tokens` varies" in verdict and "train_jax.py:" in verdict
    assert "train_step" in shell.serve(show)


@pytest.mark.reference
def test_the_readme_stabilizes_a_step(shell):
    install, *watches = STABILIZE
    assert install.removeprefix("pip install ") in (ROOT / "Makefile").read_text().split()
    shell.install_tensorflow()
    plain, stabilized = map(shell.run, watches)
    assert plain.stdout == stabilized.stdout != ""
    before, after = (
        re.search(r"(\d+) compilations took", r.stderr)[1] for r in (plain, stabilized)
    )
    assert f"from {after} compilations instead of {before}" in " ".join(README.split())


def test_the_readme_fixes_a_graph(shell):
    verdict, _, export = map(shell.run, FIX)
    assert "8 compilations in 8 steps" in verdict.stdout
    assert "The outputs agree" in export.stdout
    assert (shell.folder / FIX[-1].split()[-1]).exists()


def test_the_readme_steps_through_passes(shell):
    demo, dump, show = PASSES
    assert 'id="canvas"' in shell.serve(demo)
    shell.run(dump)
    assert list((shell.folder / show.split()[-1]).glob("*train_step*fusion*"))
    assert 'id="canvas"' in shell.serve(show)


def test_the_manual_counts_the_ops_that_run():
    table = subprocess.check_output(
        [sys.executable, ROOT / "tools" / "make_op_table.py"], text=True
    )
    figure = re.search(r"\d+ of the \d+", table).group()
    assert figure in README and figure in (ROOT / "docs" / "ops.md").read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_links_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in README] == []
