"""Why a tensor is not known while compiling."""

from typing import TypeAlias

Taint: TypeAlias = frozenset[object]
"""What keeps a tensor from being a compile-time constant: `RUN_TIME`, or the bounds it follows."""
RUN_TIME: Taint = frozenset({"run time"})
"""The taint of what depends on an ordinary argument, on state or on a loop."""
