"""Records each trace of a `tf.function`, and remembers it for the compilations that follow."""

from __future__ import annotations

import functools
import sys
import threading
import time
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from . import arguments
from .functions import describe_function
from .journal import Record, journal
from .places import calling_place

FRAMEWORK = "TensorFlow"
_PACKAGE = "tensorflow.python.eager.polymorphic_function"


@dataclass
class Traced:
    """A graph that can be called."""

    id: str
    function: Record
    inputs: dict[int, str]
    """By its number among the graph's inputs: each tensor argument, as the user's code names it."""
    statics: list[Record] = field(default_factory=list)
    """The arguments that are no tensors."""
    concrete: weakref.ref[Any] | None = None
    must_compile: bool = False
    clusters: dict[str, str] = field(default_factory=dict)
    """Names for its clusters, which count from 0 in each trace."""
    has_compiled: bool = False
    place: Record | None = None
    """The line that it was traced for."""


traces: dict[str, Traced] = {}
"""By the name that TensorFlow's log gives the graph."""


class _Clocks(threading.local):
    def __init__(self) -> None:
        self.started: list[float] = []


_clocks = _Clocks()


def attach() -> None:
    tracing = sys.modules[f"{_PACKAGE}.tracing_compilation"]
    create = tracing._create_concrete_function

    @functools.wraps(create)
    def timed(*args: Any, **kwargs: Any) -> Any:
        _clocks.started.append(time.time())
        try:
            return create(*args, **kwargs)
        finally:
            _clocks.started.pop()

    sys.modules[f"{_PACKAGE}.transform"].CONCRETE_FUNCTION_CALLBACKS.append(_traced)
    tracing._create_concrete_function = timed  # type: ignore[attr-defined]


def _traced(concrete: Any) -> None:
    """The frame that made the graph holds its placeholders, nested as the user passed them."""
    with journal.guarding("A trace of TensorFlow's"):
        frame, ended = sys._getframe(2), time.time()
        options, given = frame.f_locals["tracing_options"], frame.f_locals["placeholder_bound_args"]
        own = options.function_captures  # Each `tf.function` has one, for all of its traces.
        identity = journal.new_id() if own is None else f"tf {arguments.number_of(own)}"
        function = describe_function(options.python_function, identity, FRAMEWORK)
        numbers = {id(tensor): number for number, tensor in enumerate(concrete.inputs)}
        must_compile = bool((options.attributes or {}).get("_XlaMustCompile"))
        traced = Traced(journal.new_id(), function, {}, [], weakref.ref(concrete), must_compile)
        traced.place, tensors = calling_place(frame, function["defined"]), []
        for name, value in given.arguments.items():
            kind = given.signature.parameters[name].kind.name
            for record, leaf in _described(name, value, numbers, is_spread="VAR" in kind):
                if leaf is None:
                    traced.statics.append(record)
                else:
                    tensors.append(record)
                    traced.inputs.setdefault(numbers[id(leaf)], record["name"])
        name = concrete.name.decode()
        traces[name] = traced
        weakref.finalize(concrete, traces.pop, name, None).atexit = False
        journal.write(
            "trace",
            time=_clocks.started[-1],
            seconds=ended - _clocks.started[-1],
            function=function,
            trace=traced.id,
            arguments=traced.statics + tensors,
            place=traced.place,
            is_nested=len(_clocks.started) > 1,
        )


def _described(
    name: str, value: Any, numbers: Mapping[int, int], is_spread: bool = False
) -> Iterator[tuple[Record, Any]]:
    """A record for each part of an argument, with its placeholder if it is a tensor."""
    import tensorflow as tf

    if isinstance(value, tf.Variable):
        yield arguments.tensor(name, value.dtype.name, value.shape.as_list()), None
    elif id(value) in numbers:
        shape = None if value.shape.rank is None else value.shape.as_list()
        yield arguments.tensor(name, value.dtype.name, shape), value
    elif (parts := _parts(value)) is None or not (is_spread or _is_taken_apart(value)):
        yield arguments.static(name, value), None
    else:
        is_sequence = type(value) in (list, tuple)
        keys = f"of {len(parts)}" if is_sequence else " ".join(parts)
        yield arguments.structure(name, f"{type(value).__name__} {keys}".strip()), None
        for step, part in parts.items():
            yield from _described(name + step, part, numbers)


def _is_taken_apart(value: Any) -> bool:
    """A list of plain values is one argument, since it may be data."""
    import tensorflow as tf

    leaves = tf.nest.flatten(value, expand_composites=True)
    return isinstance(value, Mapping) or any(map(tf.is_tensor, leaves))


def _parts(value: Any) -> dict[str, Any] | None:
    """What a container holds, by the Python that reaches it, such as `['tokens']`."""
    import tensorflow as tf

    if isinstance(value, Mapping):
        return {f"[{key!r}]": value[key] for key in sorted(value, key=repr)}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return {f".{name}": getattr(value, name) for name in value._fields}
    if isinstance(value, (list, tuple)):
        return {f"[{at}]": part for at, part in enumerate(value)}
    if isinstance(value, tf.RaggedTensor):
        return {".values": value.values, ".row_splits": value.row_splits}
    if isinstance(value, tf.SparseTensor):
        return {f".{name}": getattr(value, name) for name in ("indices", "values", "dense_shape")}
    leaves = tf.nest.flatten(value, expand_composites=True)
    return None if leaves and leaves[0] is value else {f"<{n}>": x for n, x in enumerate(leaves)}
