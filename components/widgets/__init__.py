"""The kit that panels are built from."""
