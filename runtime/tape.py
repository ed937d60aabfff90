"""Records the NumPy calls that op rules make, so that they can be made again without the rules.

A rule spends most of its time on attributes and shapes, and those do not change in a loop.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from .host import Value

_FUNCTIONS: dict[Callable[..., Any], int] = {
    **dict.fromkeys((np.where, np.clip), 3),
    np.take: 2,
    **dict.fromkeys((np.concatenate, np.stack, np.tile, np.pad, np.flip, np.broadcast_to), 1),
    **dict.fromkeys((np.sum, np.prod, np.max, np.min, np.swapaxes, np.moveaxis), 1),
}
"""How many of the first arguments are data. No result's shape depends on their values."""
_METHODS = frozenset(
    {"reshape", "ravel", "transpose", "astype", "conj", "repeat"}
    | {"sum", "max", "min", "all", "any", "argmax", "argmin"}
)
_ARITHMETIC = frozenset({np.add, np.subtract, np.multiply, np.divide, np.maximum, np.minimum})
_REDUCTIONS: dict[Callable[..., Any], np.ufunc] = {
    getattr(owner, name): ufunc
    for name, ufunc in {
        "sum": np.add,
        "max": np.maximum,
        "min": np.minimum,
        "all": np.logical_and,
        "any": np.logical_or,
    }.items()
    for owner in (np, np.ndarray)
}
"""NumPy wraps these in Python, which takes longer than a small reduction does."""


def is_plain(value: Value) -> bool:
    """Whether it is a NumPy array of numbers, in which nothing else can hide."""
    return type(value) is np.ndarray and not value.dtype.hasobject


class Unrecordable(Exception):
    """A rule has looked at a value that will be another next time, or made an unknown call."""


Player: TypeAlias = Callable[..., tuple[Value, ...]]


class Tape:
    """Calls on numbered places. The first places hold the inputs."""

    def __init__(self, inputs: int) -> None:
        self._inputs = inputs
        self._fixed: list[tuple[str, Any]] = []
        """The functions, and the arguments that never change, each with its place."""
        self._lines: list[str] = []
        self._places = (f"p{number}" for number in itertools.count(inputs))

    def input(self, index: int, value: Value) -> Recorded:
        return Recorded(self, f"p{index}", value)

    def record(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Recorded:
        """Makes the call too."""
        value = function(*map(plain, arguments), **options)
        named = (f"{name}={self._place(option)}" for name, option in options.items())
        call = f"{self._place(function)}({', '.join((*map(self._place, arguments), *named))})"
        result = Recorded(self, next(self._places), value)
        self._lines.append(f"{result.place} = {call}")
        return self.record(np.asarray, result) if isinstance(value, np.generic) else result

    def player(self, results: Iterable[Value]) -> Player:
        """A function from the inputs to the results. It is plain Python, with a line for each
        call. Its text holds only numbered places, and nothing that comes from a graph."""
        returned = "".join(f"{self._place(result)}, " for result in results)
        places = (*(place for place, _ in self._fixed), *(f"p{i}" for i in range(self._inputs)))
        lines = (f"def play({', '.join(places)}):", *self._lines, f"return ({returned})")
        return functools.partial(_function("\n    ".join(lines)), *(x for _, x in self._fixed))

    def _place(self, argument: Any) -> str:
        if isinstance(argument, Recorded):
            return argument.place
        self._fixed.append((next(self._places), argument))
        return self._fixed[-1][0]

    def attempt(self, rule: Callable[[], list[Value]]) -> list[Value] | None:
        """None, with nothing recorded, if the rule cannot be."""
        lines, fixed = len(self._lines), len(self._fixed)
        with contextlib.suppress(Exception):  # A real fault comes again without the tape.
            outputs = rule()
            if all(isinstance(x, Recorded) or is_plain(x) for x in outputs):
                return outputs
        del self._lines[lines:], self._fixed[fixed:]
        return None


@functools.lru_cache(256)
def _function(source: str) -> Player:
    """Tapes that differ only in their shapes have the same text."""
    defined: dict[str, Player] = {}
    exec(source, {}, defined)
    return defined["play"]


def plain(x: Value) -> Value:
    return x.value if isinstance(x, Recorded) else x


class Recorded(NDArrayOperatorsMixin):
    """Stands for an array whose type and shape a rule may see, but not its elements."""

    def __init__(self, tape: Tape, place: str, value: Value) -> None:
        self._tape, self.place, self.value = tape, place, value

    def __getattr__(self, name: str) -> Any:
        if name in ("shape", "dtype", "ndim", "size"):
            return getattr(self.value, name)
        if name in ("T", "mT"):
            return self._tape.record(operator.attrgetter(name), self)
        if name not in _METHODS:
            raise AttributeError(name)
        method = getattr(np.ndarray, name)
        return lambda *arguments, **options: self._call(method, 1, (self, *arguments), options)

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, key: Any) -> Recorded:
        return self._call(operator.getitem, 1, (self, key), {})

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *arguments: Any, **options: Any) -> Any:
        if method != "__call__" or ufunc.nout != 1 or "out" in options:
            raise Unrecordable
        if self.dtype.kind == "f":  # NumPy would convert a Python number in every call.
            numbers = (np.array(x, self.dtype) if type(x) in (int, float) else x for x in arguments)
            arguments = tuple(numbers) if ufunc in _ARITHMETIC else arguments
        return self._call(ufunc, ufunc.nin, arguments, options)

    def __array_function__(
        self, function: Any, types: Any, arguments: Sequence[Any], options: dict[str, Any]
    ) -> Recorded:
        if function not in _FUNCTIONS or len(arguments) < _FUNCTIONS[function]:
            raise Unrecordable
        return self._call(function, _FUNCTIONS[function], arguments, options)

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        raise Unrecordable

    def __bool__(self) -> NoReturn:
        raise Unrecordable

    def _call(
        self,
        function: Callable[..., Any],
        count: int,
        arguments: Sequence[Any],
        options: dict[str, Any],
    ) -> Recorded:
        """The first `count` arguments are arrays, or lists of them."""
        data, settings = arguments[:count], arguments[count:]
        if _holds_recorded((*settings, *options.values())):
            raise Unrecordable
        record = self._tape.record
        data = [record(_listed, *x) if isinstance(x, list | tuple) else x for x in data]
        if function in _REDUCTIONS and not settings:
            function, options = _REDUCTIONS[function].reduce, {"axis": None, **options}
        return record(function, *data, *settings, **options)


def _listed(*items: Any) -> tuple[Any, ...]:
    return items


def _holds_recorded(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return any(map(_holds_recorded, item))
    return isinstance(item, Recorded)
