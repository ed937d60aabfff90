"""The probe: what runs inside a watched program, and writes its traces and compilations down.

That program's Python need not have jitscope. So this package imports nothing else of jitscope,
needs only the standard library of Python 3.9, and loads a framework's hooks with that framework.
"""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from . import xla_dumps
from .journal import journal

FOLDER_VARIABLE = "JITSCOPE_RECORDING"
"""The environment variable that tells each Python process where to record."""
ALIAS = "_jitscope_probe"
"""The name under which `startup/sitecustomize.py` loads this package."""
_HOOKS = {"jax": ".jax_hooks", "tensorflow": ".tensorflow_hooks"}


def start(folder: str) -> None:
    """Records into a folder that exists, until `stop`."""
    journal.open(folder)
    for name in _HOOKS.keys() & sys.modules.keys():
        _attach(name)
    _install_finder()


def stop(folder: str) -> None:
    journal.close(folder)


@functools.cache
def _install_finder() -> None:
    sys.meta_path.insert(0, _Finder())


@functools.cache
def _attach(framework: str) -> None:
    """The hooks stay for the life of the process, and do nothing while no folder is open."""
    with journal.guarding(framework, counts=True):
        _hooks(framework).attach()


def _hooks(framework: str) -> ModuleType:
    return importlib.import_module(_HOOKS[framework], __name__)


class _Finder:
    """Finds a framework as the other finders would, and has its hooks attached once it loads."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _HOOKS or not journal.is_open:
            return None
        others = (f for f in sys.meta_path if f is not self and hasattr(f, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        hooks = None
        with journal.guarding(name, counts=True):
            hooks = _hooks(name)
            xla_dumps.ask()
        if hooks and spec and spec.loader and spec.origin:
            execute = spec.loader.exec_module

            def execute_and_attach(module: ModuleType) -> None:
                if module.__name__ != name:  # A zip's loader serves all of its modules.
                    return execute(module)
                with hooks.importing():
                    execute(module)
                return _attach(name)

            spec.loader.exec_module = execute_and_attach  # type: ignore[method-assign]
        return spec
