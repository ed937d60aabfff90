"""Ctrl-C ends a command wherever it is."""

import os
import signal
import subprocess
import sys

import pytest

from support.corpus import DATA

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")

ENDLESS = ["run", DATA / "stopping" / "endless_loop.graph", "--input", "x=[2,4]", "--steps", "1"]
AT_START_UP = """
import sys, time
class Slow:
    def find_spec(self, name, *_):
        if name == "numpy":
            print("ready", flush=True)
            time.sleep(600)
sys.meta_path.insert(0, Slow())
"""
IN_COMPILED_CODE = """
import threading
from jitscope.runtime.compiler import Executable
call = Executable.__call__
def announced(*arguments):
    threading.Timer(0.3, print, ["ready"], {"flush": True}).start()
    return call(*arguments)
Executable.__call__ = announced
"""


@pytest.mark.parametrize(
    ("prelude", "words"),
    [
        pytest.param(AT_START_UP, ["explain", "demo:moving-window"], id="start-up"),
        pytest.param(IN_COMPILED_CODE, [*ENDLESS, "--pipeline", "jit-compile"], id="compiled loop"),
        pytest.param("", ["--no-browser", "--port", "0"], id="serving"),
    ],
)
def test_ctrl_c_gives_status_130_and_no_traceback(prelude, words):
    """Each prelude prints a line once the command has come to the place that it names."""
    command = [sys.executable, "-c", f"{prelude}\nfrom jitscope.cli import main; main()", *words]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        try:
            assert process.stdout.readline()
            os.killpg(process.pid, signal.SIGINT)  # As a terminal does.
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, errors.strip()) == (130, "")
