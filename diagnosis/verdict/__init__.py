"""The verdict: what recompiles or cannot compile, why, and what to change."""
