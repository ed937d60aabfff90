"""The demos, a folder each."""
