"""A process of its own for runs, so that one can be killed."""
