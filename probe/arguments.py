"""Describes a call's arguments as a compiler's cache sees them, and keeps none of their data."""

from __future__ import annotations

import dataclasses
import enum
import hashlib
import inspect
import itertools
import json
import reprlib
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .journal import Record

SMALL = 16
"""A value with more elements is recorded as a digest."""
_LONGEST_TEXT = 60
_PLAIN = (type(None), bool, int, float, complex, enum.Enum, type, range, slice)

_numbers = itertools.count(1)
_equal_objects: weakref.WeakKeyDictionary[object, int] = weakref.WeakKeyDictionary()


def tensor(name: str, dtype: str, shape: Sequence[int | None] | None, **more: Any) -> Record:
    sizes = None if shape is None else [size if isinstance(size, int) else None for size in shape]
    return {"name": name, "kind": "tensor", "dtype": dtype, "shape": sizes, **more}


def static(name: str, value: object) -> Record:
    """An argument whose value is part of the signature."""
    return {"name": name, "kind": "static", "value": _text(value)}


def structure(name: str, text: str) -> Record:
    return {"name": name, "kind": "structure", "value": _cut(text)}


def constant_text(array: Any) -> str:
    """The value of an array that XLA needs while compiling: JSON if it is small."""
    if array.size <= SMALL and array.dtype.kind in "biuf":
        return json.dumps(array.tolist())
    return f"values #{_digest(array.tobytes())}"


def named_arguments(
    function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Iterator[tuple[str, int | str, Any]]:
    """Each argument's name in the function's code, its position or keyword, and its value."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    rest = next((p.name for p in parameters if p.kind is p.VAR_POSITIONAL), "args")
    for at, value in enumerate(args):
        yield names[at] if at < len(names) else f"{rest}[{at - len(names)}]", at, value
    for keyword, value in kwargs.items():
        yield keyword, keyword, value


def number_of(value: object) -> str:
    """The same for objects that are equal while they live, as in a cache with weak keys."""
    try:
        if value not in _equal_objects:
            _equal_objects[value] = next(_numbers)
        return str(_equal_objects[value])
    except Exception:  # It cannot be hashed, compared or weakly referred to.
        return _digest(repr(value).encode(errors="replace"))


def _is_plain(value: object) -> bool:
    if isinstance(value, (tuple, list, frozenset)):
        return all(map(_is_plain, value))
    return isinstance(value, (*_PLAIN, str, bytes)) or type(value).__module__ == "numpy"


def _text(value: object) -> str:
    if _is_plain(value):
        text, kind = repr(value), type(value).__name__
        is_short = len(text) <= _LONGEST_TEXT
        return text if is_short else f"a long {kind} #{_digest(text.encode(errors='replace'))}"
    if dataclasses.is_dataclass(value):
        short = reprlib.Repr()
        short.maxother = _LONGEST_TEXT
        return f"{short.repr(value)} #{number_of(value)}"
    return f"{getattr(value, '__name__', type(value).__name__)} #{number_of(value)}"


def _cut(text: str) -> str:
    if len(text) <= 2 * _LONGEST_TEXT:
        return text
    return f"{text[:_LONGEST_TEXT]}… #{_digest(text.encode(errors='replace'))}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:6]
