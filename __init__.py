"""See why a TensorFlow graph recompiles under XLA, and fix it."""
