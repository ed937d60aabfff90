"""The verdict on a recording: which line of a live program recompiles it, and why."""

from .blame import Explained
from .findings import ProgramFinding
from .graphs import recorded_program
from .summary import ProgramVerdict, explain_recording

__all__ = ["Explained", "ProgramFinding", "ProgramVerdict", "explain_recording", "recorded_program"]
