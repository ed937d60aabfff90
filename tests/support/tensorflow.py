"""Runs scripts in the environment that has the real TensorFlow."""

import os
import subprocess
import sysconfig

import pytest

from .corpus import ROOT

BRIDGE = ROOT / "tests" / "reference" / "tensorflow_bridge"
WITH_JITSCOPE = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n"
"""A script's first line, which lets it import jitscope and what jitscope needs."""


def tensorflow_python(*arguments, cwd=None, **environment):
    """The finished process, which must have succeeded."""
    python = os.environ.get("JITSCOPE_TF_PYTHON")
    if not python:
        pytest.skip("set JITSCOPE_TF_PYTHON, or run `make test-reference`")
    done = subprocess.run(
        [python, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env=os.environ | environment,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done
