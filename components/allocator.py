"""Has the C library give freed memory back to the system."""

import ctypes
import sys

_MMAP_THRESHOLD, _ARENA_MAX = -3, -8
"""As glibc's `malloc.h` numbers its settings."""


def return_freed_memory() -> None:
    """Call it before any thread starts.

    By default glibc gives each thread a heap of its own, and moves ever larger blocks into those
    heaps. The tables that a pass has freed would then stay there, where no other thread gets them.
    """
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        set_option(_ARENA_MAX, 1)
        set_option(_MMAP_THRESHOLD, 128 << 10)
