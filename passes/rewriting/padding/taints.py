"""Why a tensor is not known while compiling."""

from typing import TypeAlias

Taint: TypeAlias = frozenset[object]
"""Empty for a compile-time constant. Holds the `Bound`s of `bound-shapes` that a tensor follows."""
RUN_TIME: Taint = frozenset({"run time"})
"""It depends on an ordinary argument, on state or on a loop."""
