"""Starts the probe in any Python that finds this file, and then runs the file that it hides."""

import importlib.machinery
import importlib.util
import os
import sys

_HERE = os.path.dirname(__file__)


def _run(spec: importlib.machinery.ModuleSpec) -> None:
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    assert spec.loader
    spec.loader.exec_module(module)


def _start() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != _HERE]
    package = os.path.join(os.path.dirname(_HERE), "__init__.py")
    spec = importlib.util.spec_from_file_location("_jitscope_probe", package)
    if spec and sys.version_info[:2] >= (3, 9):
        _run(spec)
        probe = sys.modules[spec.name]
        if probe.FOLDER_VARIABLE in os.environ:
            probe.start(os.environ[probe.FOLDER_VARIABLE])
    hidden = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if hidden:
        _run(hidden)


if __name__ == "sitecustomize":
    _start()
