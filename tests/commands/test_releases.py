"""The commands, programs and stored files of each release still work.

A folder of `tests/data/releases` holds a release's `stored/` files, a `program.py` that uses its
Python API, and `commands.json`: for each command line, the status, counts and JSON keys it gave.
"""

import json
import shlex
import subprocess
import sys

import pytest

from support.corpus import DATA

RELEASES = sorted((DATA / "releases").iterdir())
PROMISES = [
    pytest.param(release, line, promised, id=f"{release.name}: {line[:40]}")
    for release in RELEASES
    for line, promised in json.loads((release / "commands.json").read_text()).items()
]


def has_key(value, path):
    """Whether a path such as `steps.causes` leads somewhere, in any item of a list on the way."""
    if not path:
        return True
    if isinstance(value, list):
        return any(has_key(item, path) for item in value)
    return isinstance(value, dict) and path[0] in value and has_key(value[path[0]], path[1:])


@pytest.mark.parametrize(("release", "line", "promised"), PROMISES)
def test_a_command_keeps_its_status_counts_and_keys(release, line, promised, jitscope, monkeypatch):
    monkeypatch.chdir(release / "stored")
    outcome = jitscope(*shlex.split(line), "--json")
    answer = outcome.json if outcome.out else {}
    assert outcome.status == promised["status"]
    assert {key: answer[key] for key in promised["counts"]} == promised["counts"]
    assert [key for key in promised["keys"] if not has_key(answer, key.split("."))] == []


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_program_written_for_a_release_runs(release, tmp_path):
    command = [sys.executable, release / "program.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
