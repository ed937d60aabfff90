import re

import numpy as np
import pytest

from jitscope.formats import load
from jitscope.graph.text import to_text

# The values to look for are negative, so that no measured time can be taken for one.
MODEL = """
x = Placeholder(dtype=f32, shape=[?,3])
big = Const(f32[3,3]{-0.7311,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9})
small = Const([-0.6427,0.1,0.2])
product = MatMul(x, big)
"<script>alert(1)</script>" = BiasAdd(product, small)
a = Tanh("<script>alert(1)</script>")
y = Softmax(a)
"""


@pytest.fixture
def report(jitscope, tmp_path):
    def write(text, *flags):
        (tmp_path / "model.graph").write_text(text)
        outcome = jitscope("report", tmp_path / "model.graph", "-o", tmp_path / "r.html", *flags)
        assert outcome.status == 0, outcome.err
        page = (tmp_path / "r.html").read_text()
        return re.sub(r"<script>.{1000000,}?</script>", "", page, count=1, flags=re.DOTALL)

    return write


def test_a_report_has_every_part_but_no_weights_data_or_markup(report, tmp_path):
    feeds = {f"{step}/x": np.full((step + 1, 3), -0.5813, np.float32) for step in range(3)}
    np.savez(tmp_path / "feeds.npz", **feeds)
    page = report(MODEL, "--feeds", tmp_path / "feeds.npz")
    for part in ("3 compilations in 3 steps", "The outputs agree", "Timeline", "<h3>cluster</h3>"):
        assert part in page
    assert "holds no weights" in page
    text = " ".join(
        re.findall(r">([^<]+)<", re.sub(r"<script.*?</script>", "", page, flags=re.DOTALL))
    )
    assert not [value for value in ("-0.731", "-0.642", "-0.581") if value in text]
    assert "<script>alert" not in page
    assert "&lt;script&gt;alert" in page
    assert not re.search(r'(src|href)="(?!#|data:)', page)


def test_a_graph_that_cannot_run_still_gets_a_report_that_says_why(report):
    page = report(MODEL + "z = Mystery(y)\n", "--steps", 2)
    assert "(Mystery)" in page
    assert "there is no proof" in page


def test_a_report_says_what_the_rewrites_cured(report):
    text = to_text(load("demo:moving-window").graph)
    page = " ".join(report(text, "--input", "position=[1]:0|1|2", "--steps", 3).split())
    assert "<strong>3</strong> before the rewrites, <strong>1</strong> after the rewrites" in page
    assert re.search("Cured by the rewrites</h3> <article[^>]*> <p>The value of .*?position", page)
