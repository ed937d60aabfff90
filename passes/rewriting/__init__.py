"""Libraries that several passes share. None of them is a pass."""
