"""The ops that are XLA's own operations, as jax2tf and `tf2xla.python.xla` write them."""
