"""XLA's HLO: a module as its text gives it, and the same module as a `Graph`."""

from .flattening import CallerBox, HloGraph, HloNode, flatten
from .module import HloModule, Instruction

__all__ = ["CallerBox", "HloGraph", "HloModule", "HloNode", "Instruction", "flatten"]
