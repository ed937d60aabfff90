"""The commands that take a recording."""

DEMO = "demo:watched-training"


def test_explain_gives_the_counts_and_each_findings_line(jitscope):
    answer = jitscope("explain", DEMO, "--json").json
    assert answer["compilations"] > answer["traces"] > 0 < answer["compile_s"] < answer["run_s"]
    first = answer["findings"][0]
    assert (first["kind"], first["function"], first["axis"]) == ("shape", "train_step", 1)
    assert (first["inputs"], first["source"]["file"]) == (["batch['tokens']"], "train.py")
    assert f"train.py:{first['source']['line']}  train_step(" in jitscope("explain", DEMO).out


def test_a_report_needs_no_server(jitscope, tmp_path):
    assert jitscope("report", DEMO, "-o", tmp_path / "report.html").status == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "so_far = text[:, :filled]" in page and 'href="/' not in page


def test_a_script_is_sent_to_watch_and_a_recording_takes_no_flags(jitscope, tmp_path):
    (tmp_path / "train.py").write_text("model = build()\n")
    assert "jitscope watch -- python" in jitscope("explain", tmp_path / "train.py").err
    assert "takes no workload" in jitscope("explain", DEMO, "--steps", 3).err
    assert "is a recording" in jitscope("run", DEMO).err
