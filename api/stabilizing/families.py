"""The calls of a function that differ only in sizes and values, and so can share one trace."""

from __future__ import annotations

import math
import traceback
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from ...analysis.must_be_const import must_be_const
from ...formats.live import Call, Tracer
from ...formats.live.calls import placeholders
from ...formats.live.graphs import read_graphdef
from ...formats.live.patches import unknown_sizes_read
from ...graph import JitscopeError
from ...graph.node import SourceLine
from ...graph.wording import listed
from ...passes.fix.bound_shapes import Buckets
from ...passes.fix.bound_shapes.options import NamedSize
from ...probe.places import is_users
from .arguments import Arguments
from .history import CallSignature, Dims, History
from .report import Ledger
from .rewrites import InexactError, Rewrite

_MOST_WATCHED = 1024
"""A tensor of more elements is not taken to hold sizes."""


class Family:
    def __init__(
        self,
        original: Any,
        first: Arguments,
        examples: Sequence[Arguments],
        bounds: Sequence[NamedSize],
        ledger: Ledger,
    ) -> None:
        self._original, self._ledger = original, ledger
        self.skeleton = tf.nest.map_structure(lambda _: None, first.structure)
        self.general: Call | None = None
        """A call of specs that stands for all those that were padded."""
        self._watched = _constant_arguments(original, first)
        given = dict(_given_buckets(first, bounds))
        signatures = list(map(self.signature, (*examples, first)))
        self._history = History(dict.fromkeys(signatures), given, bool(examples))
        self._plain = None if self._history.pattern().varies else signatures[-1]
        """The signature that the original was compiled for, before anything varied."""
        self._rewrites: list[Rewrite] = []
        self._traces: dict[tuple[Dims, ...], Any] = {}
        self._is_refused = False

    def signature(self, arguments: Arguments) -> CallSignature:
        values = (
            _elements(x) if at in self._watched else () for at, x in enumerate(arguments.tensors)
        )
        return CallSignature(arguments.shapes, tuple(values))

    def is_plain(self, signature: CallSignature) -> bool:
        return signature == self._plain

    def rewrite_for(self, arguments: Arguments, signature: CallSignature) -> Rewrite | None:
        """None if the call must go to the original. An earlier rewrite keeps the calls it fits."""
        self._history.signatures[signature] = None
        found = next((item for item in self._rewrites if item.pattern.fits(signature)), None)
        if found or self._is_refused:
            return found
        pattern = self._history.pattern()
        try:
            concrete = self._trace(arguments, pattern.shapes)
            self._rewrites.append(
                Rewrite(concrete, pattern, arguments, self._history, self._ledger)
            )
        except tf.errors.OpError:
            return None  # The call's own sizes are at fault.
        except InexactError as error:
            self._refuse(str(error), error.line)
        except Exception as error:  # Whatever goes wrong here, the user's program goes on.
            self._refuse(f"jitscope failed: {error!r}")
        if self._is_refused:
            return None
        self.general = arguments.general(pattern.shapes)
        return self._rewrites[-1]

    def give_up(self, reason: str) -> None:
        """No call is padded from now on."""
        self._rewrites, self.general = [], None
        self._refuse(reason)

    def _refuse(self, reason: str, line: SourceLine | None = None) -> None:
        self._is_refused = True
        self._ledger.fall_back(reason, line)

    def _trace(self, arguments: Arguments, shapes: tuple[Dims, ...]) -> Any:
        """A trace that leaves the varying sizes unknown. The original keeps none of it."""
        if any(x.shape.rank is None for x in arguments.tensors):
            raise InexactError("The rank of an argument is unknown. Give it a shape.")
        if self._original.input_signature is not None or shapes == arguments.shapes:
            return self._original.get_concrete_function(
                *arguments.call.args, **arguments.call.kwargs
            )
        if shapes not in self._traces:
            self._traces[shapes] = _general_trace(self._original, arguments.general(shapes))
        return self._traces[shapes]


def _general_trace(original: Any, call: Call) -> Any:
    """With `reduce_retracing`, TensorFlow itself would hand Python the unknown sizes."""
    reads = "It reads a size that varies, as a Python number. Use tf.shape there."
    with unknown_sizes_read() as lines:
        try:
            concrete = Tracer(original).trace(call, " for sizes that vary")
        except JitscopeError as error:
            if lines:
                raise InexactError(reads, lines[-1]) from error
            reason = f"{str(error).rstrip('.')}. Read such a size with tf.shape."
            raise InexactError(reason, _raised_at(error.__cause__)) from error
    if lines and not original._reduce_retracing:
        raise InexactError(reads, lines[0])
    return concrete


def _raised_at(error: Any) -> SourceLine | None:
    """The innermost line of the user's. AutoGraph keeps those behind the code that it generates."""
    converted = getattr(getattr(error, "ag_error_metadata", None), "translated_stack", ())
    frames = [*converted, *reversed(traceback.extract_tb(error.__traceback__))]
    return next(
        (SourceLine(f.filename, f.lineno or 0) for f in frames if is_users(f.filename)), None
    )


def _constant_arguments(original: Any, first: Arguments) -> frozenset[int]:
    """The tensors whose values are part of the signature."""
    counts = (math.prod(size or 1 for size in shape) for shape in first.shapes)
    pairs = enumerate(zip(counts, first.tensors, strict=True))
    small = {at for at, (n, x) in pairs if n <= _MOST_WATCHED and x.dtype.is_numpy_compatible}
    if not small:
        return frozenset()
    concrete = original.get_concrete_function(*first.call.args, **first.call.kwargs)
    try:
        needs = must_be_const(read_graphdef(concrete.graph.as_graph_def()))
    except JitscopeError:
        return frozenset()  # A rewrite will meet the same fault, and report it.
    return frozenset(at for at, name in enumerate(placeholders(concrete)) if name in needs) & small


def _elements(tensor: Any) -> tuple[Any, ...] | None:
    value = tf.get_static_value(tensor)
    return None if value is None else tuple(np.ravel(value).tolist())


def _given_buckets(
    first: Arguments, bounds: Sequence[NamedSize]
) -> Iterator[tuple[tuple[int, int | None], Buckets]]:
    for bound in bounds:
        label = bound.node.replace('"', "'")
        if label not in first.labels:
            raise JitscopeError(
                f"bounds names '{bound.node}', but the call's tensors are {listed(first.labels)}."
            )
        at = first.labels.index(label)
        rank = len(first.shapes[at])
        if bound.axis is not None and not -rank <= bound.axis < rank:
            raise JitscopeError(
                f"bounds names axis {bound.axis} of '{label}', whose rank is {rank}."
            )
        yield (at, None if bound.axis is None else bound.axis % rank), bound.buckets
