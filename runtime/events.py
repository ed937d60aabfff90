"""The event log: one plain record for each cluster call, and nothing about why.

A run and a prediction write the same log, and `causes` explains it afterwards.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from ..graph import DType, NDArray, TensorRef, TensorType

Action: TypeAlias = Literal["compile", "hit", "fallback", "megamorphic"]
Elements: TypeAlias = tuple[int, int]
"""The real elements that a call computed, and all of them, padding included."""


@dataclass(frozen=True, eq=False)
class Entry:
    """One argument of a signature."""

    tensor: TensorRef
    """The tensor that enters the cluster."""
    dtype: DType
    shape: tuple[int, ...]
    value: NDArray | None = None
    """The argument's value, if it must be constant."""

    @property
    def type(self) -> TensorType:
        return TensorType(self.dtype, self.shape)


@dataclass(frozen=True, kw_only=True)
class CompileCost:
    """What one compilation took. In a prediction it is empty."""

    seconds: float = 0.0
    """The compile-time passes, tracing and XLA."""
    xla_s: float = 0.0
    flops: float | None = None
    memory_bytes: int | None = None
    hlo: str | None = None


class CallEvent(NamedTuple):
    step: int
    cluster: str
    signature: tuple[Entry, ...]
    """Calls of one cluster with equal signatures hold the same tuple."""
    action: Action
    seconds: float = 0.0
    """The time that compiled code ran for."""
    cost: CompileCost | None = None
    """What compiling took, if this call compiled."""
    elements: Elements | None = None
    """The call's real and padded work, if anything was bounded."""
    callers: tuple[tuple[str, str], ...] = ()
    """The node and function of each call that led to a miss, outermost first."""
    function: str = ""
    """The marked function whose cache it shares with that function's other callers, if any."""
