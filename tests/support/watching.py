"""Runs a script under `jitscope watch`."""

import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from jitscope.diagnosis.recording import explain_recording
from jitscope.formats.recording import read_recording

JITSCOPE = [sys.executable, "-c", "from jitscope.cli import main; main()"]


@dataclass
class Watched:
    script: Path
    folder: Path
    done: subprocess.CompletedProcess

    @property
    def recording(self):
        return read_recording(self.folder)

    @property
    def verdict(self):
        return explain_recording(self.recording)

    def findings(self, function):
        return summaries(self.verdict, function)


def summaries(verdict, function=None):
    """Each finding's kind, inputs and count, and the comment at the end of its line."""
    return sorted(
        (f.kind, *f.inputs, f.compilations, _comment(f.source))
        for f in verdict.all_findings
        if function in (None, f.function)
    )


def _comment(source):
    return Path(source.file).read_text().splitlines()[source.line - 1].partition("# ")[2]


def write_script(folder, text):
    (folder / "program.py").write_text(textwrap.dedent(text))
    return folder / "program.py"


def watch(folder, text, *flags, python=sys.executable, stdin="", **environment):
    script, recording = write_script(folder, text), folder / "recording"
    command = [*JITSCOPE, "watch", "-o", recording, *flags, "--", python, script]
    done = subprocess.run(
        command,
        input=stdin,
        capture_output=True,
        text=True,
        env=os.environ | environment,
        timeout=600,
    )
    return Watched(script, recording, done)
