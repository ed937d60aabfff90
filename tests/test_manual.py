"""The manual's examples run, and its links lead somewhere."""

import re
import subprocess
import sys

import pytest

from support.corpus import ROOT
from support.tensorflow import WITH_JITSCOPE, tensorflow_python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(
        code,
        id=f"{page.stem}-{number}",
        marks=[pytest.mark.reference] if "import tensorflow" in code else [],
    )
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    if re.search(r"^(import|from) jitscope", code, re.MULTILINE)
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs(code, tmp_path):
    if "import tensorflow" in code:
        done = tensorflow_python("-c", WITH_JITSCOPE + code, cwd=tmp_path)
    else:
        (tmp_path / "example.py").write_text(code)
        done = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
