"""Keeps things on the server by key, within a budget."""

import gc
import secrets
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from cachetools import Cache, LRUCache

T = TypeVar("T")


def new_key() -> str:
    return secrets.token_urlsafe(16)


class Store(Generic[T]):
    """Items by key. Past its capacity it forgets the least recently used, but two always fit."""

    def __init__(self, capacity: int, size_of: Callable[[T], int] = lambda _: 1) -> None:
        self._lock = threading.Lock()
        self._items: LRUCache[str, T] = LRUCache(
            capacity, lambda item: min(size_of(item), capacity // 2)
        )

    def put(self, key: str, item: T) -> None:
        with self._lock:
            count = len(self._items)
            self._items[key] = item
            has_forgotten = len(self._items) <= count
        if has_forgotten:
            gc.collect()  # A document refers to itself, and the server seldom collects.

    def drop(self, key: str) -> None:
        with self._lock:
            self._items.pop(key, None)

    def items(self) -> list[T]:
        """Looking at them all counts as the use of none."""
        with self._lock:
            return [Cache.__getitem__(self._items, key) for key in self._items]

    def find(self, key: str) -> T | None:
        with self._lock:
            return self._items.get(key)
