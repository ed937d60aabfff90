"""The Python API. `jitscope` itself exports these names; `docs/api.md` shows them at work."""

from .calls import analyze, explain, fix, load, run, run_passes, save, show
from .own_passes import register_pass
from .recording import Recorder, record
from .stabilizing import stabilize
from .watching import watch

__all__ = [
    "Recorder",
    "analyze",
    "explain",
    "fix",
    "load",
    "record",
    "register_pass",
    "run",
    "run_passes",
    "save",
    "show",
    "stabilize",
    "watch",
]
