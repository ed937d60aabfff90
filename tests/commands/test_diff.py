import pytest

from support.corpus import FORMATS

BEFORE = """
    x = Placeholder(dtype=f32)
    square = Square(x)
    gone = Abs(x)
    y = LeakyRelu(square, alpha=0.25)
"""
AFTER = """
    x = Placeholder(dtype=f32)
    power = Square(x)
    y = LeakyRelu(power, alpha=0.5)
    new = Mul(y, y)
"""


@pytest.fixture
def pair(tmp_path):
    (tmp_path / "a.graph").write_text(BEFORE)
    (tmp_path / "b.graph").write_text(AFTER)
    return tmp_path / "a.graph", tmp_path / "b.graph"


def test_diff_matches_nodes_by_name_and_then_by_structure(jitscope, pair):
    answer = jitscope("diff", *pair, "--json").json
    assert (answer["added"], answer["removed"], answer["changed"]) == (["new"], ["gone"], ["y"])
    assert answer["renamed"] == {"square": "power"}


def test_diff_shows_a_person_what_changed(jitscope, pair):
    shown = jitscope("diff", *pair).out
    assert "1 added, 1 removed, 1 changed, 1 renamed" in shown
    assert "~ y: alpha: 0.25 → 0.5" in shown


def test_one_graph_in_two_formats_has_no_difference(jitscope):
    outcome = jitscope("diff", FORMATS / "frozen" / "model.pbtxt", FORMATS / "frozen" / "model.pb")
    assert (outcome.status, outcome.out.endswith("no difference\n")) == (0, True)


def test_passes_lists_a_dumps_own_passes_unless_others_are_named(jitscope):
    def names(*flags):
        stages = jitscope("passes", FORMATS / "tf_pass_dump", *flags, "--json").json["stages"]
        return [stage["pass"] for stage in stages]

    assert "MarkForCompilation" in names()
    assert names("--passes", "cluster") == ["cluster"]
