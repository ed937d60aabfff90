"""What XLA and its bridge do to one cluster, for one signature."""
