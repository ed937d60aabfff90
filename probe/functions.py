"""Describes the Python function behind a compiled one."""

from __future__ import annotations

import contextlib
import functools
import inspect
from typing import Any

from .journal import Record
from .places import is_users, place_of

_MOST_WRAPPERS = 50


def unwrapped(function: Any) -> Any:
    """What is left without decorators, partials and bound objects."""
    for _ in range(_MOST_WRAPPERS):
        if isinstance(function, functools.partial):
            function = function.func
        elif inspect.ismethod(function):
            function = function.__func__
        elif hasattr(function, "__wrapped__"):
            function = function.__wrapped__
        else:
            break
    return function


def describe_function(function: Any, identity: str, framework: str) -> Record:
    """`identity` tells apart functions that have the same code and caches of their own."""
    inner = _delegate(unwrapped(function))
    name = getattr(inner, "__qualname__", None) or type(inner).__qualname__
    code = getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)
    return named(name.rpartition("<locals>.")[2], identity, framework) | {
        "defined": place_of(code) if code else None,
        "is_users": bool(code and is_users(code.co_filename)),
    }


def named(name: str, identity: str, framework: str) -> Record:
    """A function of which only the name is known."""
    return {"id": identity, "name": name, "framework": framework}


def _delegate(function: Any) -> Any:
    """The one method that a library's closure calls, as Keras's step calls `train_step`."""
    if not inspect.isfunction(function) or is_users(function.__code__.co_filename):
        return function
    held = []
    for cell in function.__closure__ or ():
        with contextlib.suppress(ValueError):
            held.append(cell.cell_contents)
    methods = list(filter(inspect.ismethod, held))
    return unwrapped(methods[0]) if len(methods) == 1 else function
