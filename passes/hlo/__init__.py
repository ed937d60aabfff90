"""XLA's own passes, replayed from the files that it dumped."""

from .stages import XlaStage, dumped_stages, xla_stages

__all__ = ["XlaStage", "dumped_stages", "xla_stages"]
