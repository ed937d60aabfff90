"""Accelerators that fail or must be left alone. A plugin for JAX stands in for each."""

import json
import os
import subprocess
import sys

import jax
import numpy as np
import pytest

from jitscope.graph.errors import DeviceError
from jitscope.passes import PassChoice, make_plan
from jitscope.runtime import run
from support.running import program_of

PLUGIN = """
import os, pathlib
from jax.extend.backend import register_backend_factory

def start():
    setting = os.environ.get("XLA_PYTHON_CLIENT_PREALLOCATE", "unset")
    pathlib.Path(__file__).with_name("started").write_text(setting)
    raise RuntimeError("the stand-in is busy")

def initialize():
    {}
"""
BUSY_GPU = 'register_backend_factory("rocm", start, priority=400, fail_quietly=False)'
BUSY_TPU = 'register_backend_factory("tpu", start, priority=300, fail_quietly=True)'
OLD_DRIVER = 'raise RuntimeError("the driver is too old")'
COMMAND = "from jitscope.cli import main; main()"
RUN = COMMAND, "run", "demo:clusters", "--json"


class Machine:
    """Runs Python where JAX finds the plugin."""

    def __init__(self, folder):
        self._folder, self._plugins = folder, folder / "jax_plugins"
        self._plugins.mkdir()

    def python(self, plugin, *arguments, **settings):
        (self._plugins / "stand_in.py").write_text(PLUGIN.format(plugin))
        own = ("JAX_PLATFORMS", "XLA_PYTHON_CLIENT", "XLA_CLIENT", "TPU_")
        env = {name: value for name, value in os.environ.items() if not name.startswith(own)}
        paths = filter(None, [str(self._folder), env.get("PYTHONPATH")])
        env |= {"PYTHONPATH": os.pathsep.join(paths)} | settings
        command = [sys.executable, "-c", *map(str, arguments)]
        return subprocess.run(command, env=env, cwd=self._folder, capture_output=True, text=True)

    @property
    def preallocation(self):
        """The setting that the device was started with; None if it never was."""
        note = self._plugins / "started"
        return note.read_text() if note.exists() else None


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.mark.parametrize("flags", [(), ("--device", "gpu")])
def test_a_gpu_that_fails_to_start_is_an_error_with_its_cause(machine, flags):
    done = machine.python(BUSY_GPU, *RUN, *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert "the stand-in is busy" in done.stderr and "--device cpu" in done.stderr
    assert "Traceback" not in done.stderr
    assert machine.preallocation == "false"


@pytest.mark.parametrize(
    ("plugin", "name", "cause"), [(BUSY_TPU, "tpu", "is busy"), (OLD_DRIVER, "gpu", "too old")]
)
def test_where_jax_itself_goes_on_with_the_cpu_the_cause_is_still_given(
    machine, plugin, name, cause
):
    library = {"TPU_LIBRARY_PATH": "libtpu.so"} if name == "tpu" else {}
    answer = json.loads(machine.python(plugin, *RUN, **library).stdout)
    (warning,) = answer["warnings"]
    assert answer["device"] == "cpu:0" and "ran on the CPU" in warning and cause in warning
    named = machine.python(plugin, *RUN, "--device", name, **library)
    assert named.returncode == 2 and cause in named.stderr.splitlines()[-1]


def test_a_platform_that_is_asked_for_and_absent_is_a_message(machine):
    done = machine.python("pass", *RUN, JAX_PLATFORMS="cuda")
    assert done.returncode == 2 and "JAX_PLATFORMS" in done.stderr
    assert "Traceback" not in done.stderr


IN_THE_WORKER = """
import time
from jitscope.cli import main
from jitscope.components.server import site

def serve(*_, **__):
    from jitscope import run
    from jitscope.components.jobs.runs import runs

    job = runs.worker.submit(lambda device, _: run("demo:clusters", device=device), runs.device)
    while not ((state := job.poll()).result or state.error):
        time.sleep(0.05)
    print(state.error or state.result.device)

site.serve = serve
main(["serve", "--device", "cpu"])
"""


def test_device_cpu_never_starts_the_accelerator(machine):
    answer = json.loads(machine.python(BUSY_GPU, *RUN, "--device", "cpu").stdout)
    assert (answer["device"], answer["warnings"]) == ("cpu:0", [])
    served = machine.python(BUSY_GPU, IN_THE_WORKER)
    assert served.stdout == "cpu:0\n", served.stderr
    assert machine.preallocation is None


FROM_PYTHON = """
import json, os, jax, jitscope
before, errors = dict(os.environ), []
for _ in range(2):
    try:
        jitscope.run("demo:clusters")
    except jitscope.JitscopeError as error:
        errors.append(str(error))
result = jitscope.run("demo:clusters", device="cpu")
changed = [name for name, _ in before.items() ^ os.environ.items()]
print(json.dumps([errors, result.device, result.warnings, changed, jax.config.jax_platforms]))
"""


def test_python_fails_every_time_and_leaves_the_callers_jax_as_it_was(machine):
    done = machine.python(BUSY_GPU, FROM_PYTHON)
    errors, device, warnings, changed, platforms = json.loads(done.stdout)
    assert ["is busy" in text for text in (*errors, *warnings)] == [True] * 3
    assert (device, platforms) == ("cpu:0", None)
    assert [name for name in changed if name.startswith(("XLA", "JAX"))] == []


@pytest.mark.parametrize(
    ("name", "value", "seen"), [("PREALLOCATE", "true", "true"), ("MEM_FRACTION", "0.5", "unset")]
)
def test_the_users_own_memory_setting_stands(machine, name, value, seen):
    machine.python(BUSY_GPU, *RUN, **{f"XLA_PYTHON_CLIENT_{name}": value})
    assert machine.preallocation == seen


def test_a_watched_program_starts_its_devices_as_it_would_alone(machine, tmp_path):
    program = sys.executable, "-c", "import jax; jax.devices()"
    machine.python(BUSY_GPU, COMMAND, "watch", "-o", tmp_path / "recording", "--", *program)
    assert machine.preallocation == "unset"


def outer_product(size):
    text = """
        x = Placeholder(dtype=f32)
        y = MatMul(x, x, transpose_b=true)
        return y
    """
    program = program_of(text, {"x": np.ones((size, 1), np.float32)})
    return run(program, make_plan(PassChoice("jit-compile")))


def test_running_out_of_memory_is_a_message():
    """The result would take a pebibyte, which no address space holds."""
    with pytest.raises(DeviceError, match=r"cannot run 'cluster_0' on cpu:0: .* smaller inputs"):
        outer_product(1 << 24)


@pytest.mark.parametrize(
    ("cause", "way_out"),
    [("RESOURCE_EXHAUSTED: hbm", "memory is full"), ("UNIMPLEMENTED: f64", "another device")],
)
def test_so_is_a_failure_to_compile(monkeypatch, cause, way_out):
    def fail(*_):
        raise jax.errors.JaxRuntimeError(f"{cause}\nand pages of detail")

    monkeypatch.setattr(jax.stages.Lowered, "compile", fail)
    with pytest.raises(DeviceError, match=f"cannot compile 'cluster_0' .*{cause}. .*{way_out}"):
        outer_product(2)
