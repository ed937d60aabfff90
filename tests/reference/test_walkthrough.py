"""The walk-through, played from its first command to the fixed model in TensorFlow."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.corpus import ROOT
from support.tensorflow import tensorflow_python

pytestmark = pytest.mark.reference

SERVES_THE_PAGE = "jitscope $JOB\n"


def blocks(language):
    text = (ROOT / "docs" / "walkthrough.md").read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_fixed_model_compiles_once_in_tensorflow_and_gives_the_same_results(tmp_path):
    (tmp_path / "demo_graphs").symlink_to(ROOT / "demo_graphs")
    script = "".join(block for block in blocks("sh") if block != SERVES_THE_PAGE)
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=os.environ | path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert blocks("text")[0].splitlines()[0] in done.stdout
    logging = {"TF_CPP_VMODULE": "device_compilation_profiler=1", "TF_CPP_MIN_LOG_LEVEL": "0"}
    log = tensorflow_python("-c", *blocks("python"), cwd=tmp_path, **logging).stderr
    assert len(re.findall(r"Compiled \S+ \d+ times", log)) == 1
