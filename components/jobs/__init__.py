"""What the page runs in the worker process."""
