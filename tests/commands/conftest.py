import json
from dataclasses import dataclass

import pytest

from jitscope.cli import main


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def jitscope(capsys):
    """Runs the command in this process."""

    def call(*words):
        with pytest.raises(SystemExit) as ended:
            main([str(word) for word in words])
        return Outcome(ended.value.code, *capsys.readouterr())

    return call
