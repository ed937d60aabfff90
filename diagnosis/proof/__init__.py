"""Shows that a rewritten graph computes what the original does, and measures what it saves."""

from .measuring import Measurement, OnNamedStep, Proof, compare, prove
from .reference import Difference, Reference
from .verifying import Verification, verify

__all__ = [
    "Difference",
    "Measurement",
    "OnNamedStep",
    "Proof",
    "Reference",
    "Verification",
    "compare",
    "prove",
    "verify",
]
