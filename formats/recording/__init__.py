"""Recordings of a live program. `docs/watching.md` describes the format."""

from .reading import is_recording, read_recording
from .records import Argument, Occurrence, Recording, WatchedFunction

TAKES_NO_OPTIONS = "A recording is what really ran, so it takes no workload and no passes."

__all__ = [
    "TAKES_NO_OPTIONS",
    "Argument",
    "Occurrence",
    "Recording",
    "WatchedFunction",
    "is_recording",
    "read_recording",
]
