import pytest

from jitscope.commands import exporting
from jitscope.graph.text import parse
from support.corpus import EXPORTS, FORMATS

NAN = EXPORTS / "argmax_nan.graph"
FIX = "--input", "x=[2|3|6,4]", "--steps", 3, "--pipeline", "fix"


def test_a_fix_is_proved_before_it_is_written(jitscope, tmp_path):
    answer = jitscope("passes", NAN, *FIX, "-o", tmp_path / "fixed.pb", "--json").json
    assert answer["fix"] == {"before": 3, "after": 1, "gains": True}
    assert answer["export"]["proved"] and "3 unseen sizes" in answer["export"]["proof"]
    assert jitscope("explain", tmp_path / "fixed.pb", *FIX[:4], "--json").json["compilations"] == 1


@pytest.mark.parametrize(("flags", "status"), [((), 1), (("--no-proof",), 0)])
def test_a_wrong_fix_is_written_only_without_a_proof(
    jitscope, tmp_path, monkeypatch, flags, status
):
    wrong = parse(NAN.read_text().replace("ArgMax", "ArgMin"))
    monkeypatch.setattr(exporting, "exported", lambda *_: wrong)
    outcome = jitscope("passes", NAN, *FIX, *flags, "-o", tmp_path / "fixed.pb")
    assert (outcome.status, (tmp_path / "fixed.pb").exists()) == (status, not status)
    assert "Nothing was written" in outcome.err if status else "Nothing was proved" in outcome.out


def test_a_graph_that_cannot_be_run_is_bounded_and_written_with_nothing_proved(jitscope, tmp_path):
    text = NAN.read_text().replace("return out", "last = MyOwnOp(out)\nreturn last")
    (tmp_path / "custom.graph").write_text(text)
    outcome = jitscope("passes", tmp_path / "custom.graph", *FIX, "-o", tmp_path / "fixed.pb")
    assert outcome.status == 0
    assert "Nothing was proved" in outcome.out and "x:0=pow2" in outcome.out
    again = jitscope("explain", tmp_path / "fixed.pb", *FIX[:4], "--fetch", "out", "--json")
    assert again.json["compilations"] == 3


@pytest.mark.parametrize("command", ["passes", "explain", "run", "compare"])
def test_no_gain_is_the_first_line(jitscope, command):
    outcome = jitscope(command, NAN, "--input", "x=[2,4]", "--pipeline", "fix")
    assert outcome.out.startswith("No gain: nothing recompiles on this workload.")


def test_a_folder_is_written_only_for_a_whole_signature(jitscope, tmp_path):
    model, feeds = FORMATS / "keras_export" / "model", FORMATS / "keras_export" / "feeds.npz"
    flags = "--feeds", feeds, "--pipeline", "fix", "-o", tmp_path / "fixed"
    for source in ([NAN], [model, "--fetch", "x"]):
        outcome = jitscope("passes", *source, *flags)
        assert (outcome.status, "only a whole signature" in outcome.err) == (2, True)
    assert jitscope("passes", model, *flags).status == 0
    assert (tmp_path / "fixed" / "variables" / "variables.index").exists()
