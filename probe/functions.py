"""Describes the Python function behind a compiled one."""

from __future__ import annotations

import contextlib
import functools
import inspect
from typing import Any

from .journal import Record
from .places import is_users, place_of

_MOST_WRAPPERS = 50


def _layers(function: Any) -> list[Any]:
    """The function, and what is left of it without each decorator, partial and bound object."""
    layers = [function]
    while len(layers) < _MOST_WRAPPERS:
        if isinstance(layers[-1], functools.partial):
            layers.append(layers[-1].func)
        elif inspect.ismethod(layers[-1]):
            layers.append(layers[-1].__func__)
        elif hasattr(layers[-1], "__wrapped__"):
            layers.append(layers[-1].__wrapped__)
        else:
            break
    return layers


def unwrapped(function: Any) -> Any:
    return _layers(function)[-1]


def describe_function(function: Any, identity: str, framework: str) -> Record:
    """`identity` tells apart functions that have the same code and caches of their own."""
    inner = _delegate(unwrapped(function))
    name = getattr(inner, "__qualname__", None) or type(inner).__qualname__
    code = getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)
    return named(name.rpartition("<locals>.")[2], identity, framework) | {
        "defined": place_of(code) if code else None,
        "wrappers": [name for layer in _layers(function)[:-1] for name in _code_names(layer)],
        "is_users": bool(code and is_users(code.co_filename)),
    }


def named(name: str, identity: str, framework: str) -> Record:
    """A function of which only the name is known."""
    return {"id": identity, "name": name, "framework": framework}


def _delegate(function: Any) -> Any:
    """The one method that a library's closure calls, as Keras's step calls `train_step`."""
    if not inspect.isfunction(function) or is_users(function.__code__.co_filename):
        return function
    methods = list(filter(inspect.ismethod, _enclosed(function)))
    return unwrapped(methods[0]) if len(methods) == 1 else function


def _code_names(wrapper: Any) -> list[str]:
    """Those of the functions that it encloses too, since a wrapper can hide another."""
    functions = filter(inspect.isfunction, [wrapper, *_enclosed(wrapper)])
    return [function.__code__.co_name for function in functions]


def _enclosed(function: Any) -> list[Any]:
    held = []
    for cell in (function.__closure__ or ()) if inspect.isfunction(function) else ():
        with contextlib.suppress(ValueError):
            held.append(cell.cell_contents)
    return held
