"""`compiles`, against TensorFlow's answer for random functions with `jit_compile=True`."""

import pickle
import subprocess
from pathlib import Path

import pytest

import jitscope
from support.tensorflow import python_with_tensorflow

pytestmark = pytest.mark.reference

SEEDS = 700


def record_all(folder):
    """XLA ends the process on some functions. The next one then starts after that seed."""
    command = [python_with_tensorflow(), Path(__file__).with_name("random_functions.py"), folder]
    seed = 0
    while seed < SEEDS:
        done = subprocess.run([*command, str(seed), str(SEEDS)], capture_output=True, text=True)
        seed = int(done.stdout.split()[-1]) + 1


def test_compiles_is_tensorflows_answer_for_98_in_100(tmp_path, monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "")
    record_all(tmp_path)
    answers = {}
    for path in tmp_path.glob("*.case"):
        feeds, fetch, answer = pickle.loads(path.read_bytes())
        graph = path.with_suffix(".pb")
        verdict = jitscope.explain(graph, [feeds], fetch=fetch, pipeline="jit-compile")
        answers[path.stem] = verdict.compiles, not isinstance(answer, str)
    wrong = [seed for seed, (found, real) in answers.items() if found != real]
    refused = sum(not real for _, real in answers.values())
    print(f"{len(answers)} functions, {refused} refused, {len(wrong)} judged wrongly")
    assert len(answers) >= 300 and refused >= len(answers) / 4
    assert len(wrong) <= 0.02 * len(answers), wrong
