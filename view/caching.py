"""Remembers the steps from a union to its pictures: for many small graphs, or a few huge ones."""

import functools
import threading
from collections.abc import Callable, Hashable
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from cachetools import LRUCache

from .diff.union import Union

S = TypeVar("S")
P = ParamSpec("P")
T = TypeVar("T")

_NODES = 300_000
_FEWEST_UNIONS, _MOST_UNIONS = 3, 8
"""The fewest are the stage in view, the one before it, and the next, which is drawn ahead."""
_ANSWERS_A_UNION = 6


class _Shelf(NamedTuple):
    weight: int
    answers: LRUCache[Hashable, Any]


_shelves: LRUCache[Union, _Shelf] = LRUCache(_NODES, lambda shelf: shelf.weight)
_lock = threading.Lock()


def per_union(
    union_of: Callable[[Any], Union],
) -> Callable[[Callable[Concatenate[S, P], T]], Callable[Concatenate[S, P], T]]:
    """A cache that forgets a union's answers together, before it starts on another's.

    `union_of` is given the first argument.
    """

    def decorate(compute: Callable[Concatenate[S, P], T]) -> Callable[Concatenate[S, P], T]:
        @functools.wraps(compute)
        def remembered(source: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
            key = compute, source, args, *kwargs.items()
            with _lock:
                answers = _shelf(union_of(source)).answers
                if key in answers:
                    return cast("T", answers[key])
            answer = compute(source, *args, **kwargs)
            with _lock:
                return cast("T", answers.setdefault(key, answer))

        return remembered

    return decorate


def _shelf(union: Union) -> _Shelf:
    if union not in _shelves:
        weight = min(max(len(union.after), _NODES // _MOST_UNIONS), _NODES // _FEWEST_UNIONS)
        _shelves[union] = _Shelf(weight, LRUCache(_ANSWERS_A_UNION))
    return _shelves[union]
