"""TensorFlow's own passes, from pruning to clustering."""
