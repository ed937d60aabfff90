"""TensorFlow's compile cache: which call compiles, which hits, and which runs without XLA."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from ...graph import JitscopeError
from ..events import Action
from ..results import Policy

LAZY_REQUESTS = 2
"""Under `lazy`, the request for a signature on which it is compiled."""
MEGAMORPHIC_COMPILES = 10
EXECUTIONS_PER_COMPILE = 50

T = TypeVar("T")


def is_megamorphic(compiles: int, executions: int) -> bool:
    """Whether a cluster compiles too often for the use that it gets."""
    return compiles > MEGAMORPHIC_COMPILES and executions < EXECUTIONS_PER_COMPILE * compiles


class CompileCache(Generic[T]):
    """One cluster's executables, by signature. Nothing is ever evicted."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._entries: dict[Hashable, T | JitscopeError] = {}
        self._executions = 0
        self._megamorphic = False
        self._requests: dict[Hashable, int] = defaultdict(int)

    def request(self, signature: Hashable, compile: Callable[[], T]) -> tuple[Action, T | None]:
        """What this call does, and the executable unless it falls back."""
        self._executions += 1
        self._requests[signature] += 1
        action = self._choose(signature)
        if action == "compile":
            try:
                self._entries[signature] = compile()
            except JitscopeError as error:
                self._entries[signature] = error
            # TensorFlow judges on every call, but only the next one can turn the verdict.
            self._megamorphic |= is_megamorphic(len(self._entries), self._executions + 1)
        elif action != "hit":
            return action, None
        entry = self._entries[signature]
        if isinstance(entry, JitscopeError):
            raise entry
        return action, entry

    def _choose(self, signature: Hashable) -> Action:
        if signature in self._entries:
            return "hit"
        if self._policy == "strict":
            return "compile"
        if self._megamorphic:
            return "megamorphic"
        if self._executions == 1 or self._requests[signature] >= LAZY_REQUESTS:
            return "compile"
        return "fallback"
