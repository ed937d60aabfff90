"""A call's arguments, as the tensors that reach the graph and a key for all the rest."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.core.function import trace_type
from tensorflow.core.function.trace_type.util import is_np_ndarray
from tensorflow.python.eager.polymorphic_function.function_type_utils import (
    canonicalize_function_inputs,
)

from ...formats.live import Call
from ...formats.live.calls import in_placeholder_order, labelled_leaves
from .history import Dims

_LITERALS = (type(None), bool, int, float, str, bytes)


class Arguments:
    def __init__(self, function: Any, call: Call) -> None:
        kind = function._function_type
        self._bound = canonicalize_function_inputs(*call, kind, function._default_values)
        self._given = in_placeholder_order(kind, self._bound.arguments)
        self.structure = list(self._given.values())
        self._leaves = tf.nest.flatten(self.structure)
        self.tensors: list[Any] = []
        """In the order of the placeholders."""
        self._owners: list[int] = []
        """For each tensor, its leaf."""
        self.key = (*self._given, *map(self._take, range(len(self._leaves))))
        """With the structure, all that a trace depends on other than sizes."""

    def _take(self, place: int) -> Hashable:
        leaf = self._leaves[place]
        if type(leaf) in _LITERALS:
            return type(leaf).__name__, leaf
        key: Hashable
        if isinstance(leaf, tf.Variable):
            first = next(at for at, other in enumerate(self._leaves) if other is leaf)
            key = leaf.dtype, str(leaf.shape), leaf.trainable, first
            tensors = [leaf.handle] * (first == place)
        elif _is_array(leaf):
            tensors = [tf.convert_to_tensor(leaf)]
            key = tensors[0].dtype, tensors[0].shape.rank
        else:
            kind = trace_type.from_value(leaf)
            key, tensors = kind, kind.to_tensors(leaf)
        self.tensors += tensors
        self._owners += [place] * len(tensors)
        return key

    @property
    def call(self) -> Call:
        return Call(self._bound.args, self._bound.kwargs)

    @functools.cached_property
    def shapes(self) -> tuple[Dims, ...]:
        return tuple([tuple(x.shape) if x.shape.rank else () for x in self.tensors])

    @property
    def variables(self) -> list[Any]:
        return [leaf for leaf in self._leaves if isinstance(leaf, tf.Variable)]

    @functools.cached_property
    def leaf_labels(self) -> list[str]:
        return [label for label, _ in labelled_leaves(self._given)]

    @property
    def labels(self) -> list[str]:
        """One for each tensor."""
        return [self.leaf_labels[place] for place in self._owners]

    def differing(self, key: Sequence[Hashable]) -> Iterator[str]:
        """The leaves in which the call differs from one with this key."""
        pairs = zip(self.leaf_labels[::-1], self.key[::-1], key[::-1], strict=False)
        return (label for label, own, other in pairs if own != other)

    def general(self, shapes: Sequence[Dims]) -> Call:
        """The call with a `TensorSpec` of the given shape for each array."""
        leaves = list(self._leaves)
        for place, tensor, shape in zip(self._owners, self.tensors, shapes, strict=True):
            if _is_array(leaves[place]):
                leaves[place] = tf.TensorSpec(shape, tensor.dtype)
        packed = tf.nest.pack_sequence_as(self.structure, leaves)
        values = dict(zip(self._given, packed, strict=True))
        bound = type(self._bound)(self._bound.signature, values)
        return Call(bound.args, bound.kwargs)


def _is_array(leaf: Any) -> bool:
    """Whether TensorFlow takes it for one tensor."""
    has_own_type = hasattr(leaf, "__tf_tracing_type__")
    return isinstance(leaf, tf.Tensor) or (not has_own_type and is_np_ndarray(leaf))
