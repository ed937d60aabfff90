"""A cluster call's signature: as a cache key, as entries, and as text."""

from collections.abc import Hashable, Sequence

import numpy as np

from ...graph import DType, NDArray
from ...ops import AbstractValue
from ...ops.core.context import Tensor
from ...passes.tensorflow.encapsulate import Cluster
from ..events import Entry

_SHOWN_ELEMENTS = 16


def cache_key(cluster: Cluster, arguments: Sequence[Tensor]) -> Hashable:
    """What tells the signatures of one body apart. That fixes the types, and constants count by
    their bytes, so 0.0 and -0.0 differ while identical NaNs match."""
    values = (_bytes(np.asarray(arguments[index])) for index in cluster.constants)
    return *(argument.shape for argument in arguments), *values


def entries(cluster: Cluster, arguments: Sequence[Tensor]) -> tuple[Entry, ...]:
    """The signature of one call."""
    return tuple(
        Entry(
            tensor,
            DType.of(value.dtype),
            tuple(value.shape),
            np.array(value) if index in cluster.constants else None,
        )
        for index, (tensor, value) in enumerate(zip(cluster.inputs, arguments, strict=True))
    )


def as_known(signature: Sequence[Entry]) -> tuple[AbstractValue, ...]:
    return tuple(AbstractValue(entry.type, entry.value) for entry in signature)


def same_value(a: NDArray | None, b: NDArray | None) -> bool:
    if a is None or b is None:
        return a is b
    return a is b or (a.shape == b.shape and _bytes(a) == _bytes(b))


def describe_entry(entry: Entry) -> str:
    """`f32[8,4]`, or `i32[2] = [3, 0]` for a constant."""
    return str(entry.type) if entry.value is None else f"{entry.type} = {describe(entry.value)}"


def describe(value: NDArray) -> str:
    """A small value in full, and the first elements of a larger one."""
    flat = value.ravel()
    if value.size > _SHOWN_ELEMENTS:
        return f"[{', '.join(map(str, flat[:_SHOWN_ELEMENTS]))}, …]"
    text = np.array2string(value, separator=", ", formatter={"all": str})
    return " ".join(text.split())


def _bytes(value: NDArray) -> Hashable:
    return tuple(value.flat) if value.dtype.kind == "O" else value.tobytes()
