"""Clustering under each flag, and for a GPU, against TensorFlow's own placer and passes."""

import pytest

from jitscope.formats import load
from support.corpus import DATA, cases
from support.stages import passes_as_asked, read_answers
from support.tensorflow import BRIDGE, tensorflow_python

pytestmark = pytest.mark.reference


def test_the_recorded_answers_are_current_and_random_graphs_agree_too(tmp_path):
    path, graphs = tmp_path / "answers.json.xz", (case.path for case in cases())
    tensorflow_python(BRIDGE / "answer_options.py", path, *graphs, "--seeds", 0, 50)
    recorded, fresh = read_answers(DATA / "clustering.json.xz"), read_answers(path)
    assert len(fresh) > len(recorded) + 40
    for name, answers in fresh.items():
        assert len(answers) >= 5
        if name in recorded:
            assert answers.items() <= recorded[name].items(), name
            continue
        graph = load(tmp_path / f"{name}.pb").graph
        for title, answer in answers.items():
            assert passes_as_asked(graph, answer) == answer["passes"], (name, title)
