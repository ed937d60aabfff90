"""What a user has told `stabilize`."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from ...formats.live import Call
from ...formats.live.keras_steps import MOST_BATCHES
from ...passes.fix.bound_shapes.options import NamedSize, parse_dims


@dataclass(frozen=True)
class Settings:
    examples: Sequence[Call]
    bounds: Sequence[NamedSize]
    """Each names an argument as the user would write it."""
    verify: int

    @classmethod
    def of(cls, examples: Iterable[Any], are_batches: bool, bounds: str, verify: int) -> Self:
        return cls(_example_calls(examples, are_batches), parse_dims(bounds), verify)


def _example_calls(examples: Iterable[Any], are_batches: bool) -> list[Call]:
    """A tuple holds a call's arguments and a dict its keywords. A batch is one argument."""

    def as_call(example: Any) -> Call:
        if are_batches or not isinstance(example, tuple | Mapping):
            return Call((example,), {})
        return Call(example, {}) if isinstance(example, tuple) else Call((), example)

    return list(map(as_call, itertools.islice(examples, MOST_BATCHES)))
