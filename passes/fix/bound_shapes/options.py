"""Which dimensions to bound, and the buckets to round them up to."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ....graph import JitscopeError, TensorRef
from ...options import option

LARGEST_SIZE = 2**31 - 1
_NAMED_SIZE = re.compile(r"\s*([^:\s]+)\s*(?::\s*(-?[0-9]{1,9})\s*)?")


@dataclass(frozen=True)
class Buckets:
    """A list of sizes, which doubles past its last; or the multiples of one; or powers of two."""

    sizes: tuple[int, ...] = ()
    multiple: int = 0

    @staticmethod
    def parse(text: str) -> Buckets:
        """The buckets that `16,32,64`, `x8` or `pow2` stands for."""
        words = text.replace(" ", "").lower()
        if words == "pow2":
            return Buckets()
        if re.fullmatch(r"x[0-9]{1,9}|[0-9]{1,9}(,[0-9]{1,9})*,?", words):
            sizes = tuple(sorted({int(word) for word in words.strip("x,").split(",")}))
            if sizes[0]:
                return Buckets(multiple=sizes[0]) if words[0] == "x" else Buckets(sizes)
        raise JitscopeError(
            f"'{text.strip()}' does not give buckets. Write sizes from 1 up, such as 16,32,64; "
            "or a multiple, such as x8; or pow2."
        )

    def __str__(self) -> str:
        return f"x{self.multiple}" if self.multiple else ",".join(map(str, self.sizes)) or "pow2"

    @functools.cached_property
    def ladder(self) -> list[int]:
        """Every bucket, unless they are multiples."""
        sizes = sorted(max(size, 1) for size in self.sizes or (1,))
        while sizes[-1] < LARGEST_SIZE - 1:
            sizes.append(min(2 * sizes[-1], LARGEST_SIZE - 1))
        return sizes

    def of(self, size: int) -> int:
        """The bucket that a size lands in. A negative value, such as -1, is its own."""
        if size < 0:
            return size
        if self.multiple:
            return size + -size % self.multiple
        return next((bucket for bucket in self.ladder if bucket >= size), size)


@dataclass(frozen=True)
class Bound:
    """One axis, or one element of a constant, of a tensor that enters a cluster."""

    cluster: str
    tensor: TensorRef
    kind: Literal["axis", "value"]
    index: int
    buckets: Buckets
    group: int | None = None
    """Axes of one group must be equal in every call, and then share one size."""

    def __str__(self) -> str:
        if self.kind == "axis":
            return f"axis {self.index} of '{self.tensor.short}'"
        return f"{f'element {self.index}' if self.index else 'the value'} of '{self.tensor.short}'"


@dataclass(frozen=True)
class NamedSize:
    """An axis of a node's first output or, without one, its value."""

    node: str
    axis: int | None
    buckets: Buckets
    group: int | None = None


def parse_dims(text: str) -> list[NamedSize]:
    """The sizes that a text such as `tokens:1,mask:1=16,32,64; tokens:0=x4; n=pow2` names."""
    named = []
    for number, entry in enumerate(filter(str.strip, text.split(";"))):
        names, sign, buckets = entry.partition("=")
        sizes = [_NAMED_SIZE.fullmatch(name) for name in names.split(",")]
        for found in sizes:
            if found is None or not sign:
                raise JitscopeError(
                    f"bound-shapes.dims cannot read '{entry.strip()}'. Write "
                    "placeholder:axis=buckets, as in tokens:1=16,32,64, and put ; between entries."
                )
            axis = None if found[2] is None else int(found[2])
            group = number if len(sizes) > 1 else None
            named.append(NamedSize(found[1], axis, Buckets.parse(buckets), group))
    return named


@dataclass(frozen=True)
class BoundShapesOptions:
    dims: str = option(
        "",
        "The sizes to bound and their buckets, as in 'tokens:1=16,32,64; tokens:0=x4; n=pow2'. "
        "name:axis is a dimension of a placeholder or any node; a bare name, an integer's value. "
        "Axes that are always equal can share an entry: 'x:0,y:0=x8'.",
    )
    bounds: tuple[Bound, ...] = ()
    """What a planner chose. `dims` overrides it for the sizes that it names."""
    ranks: Mapping[TensorRef, int] = field(default_factory=dict)
    """The ranks that a workload gave the entering tensors whose rank the graph does not tell."""
    drop_in: bool = option(
        False,
        "Pad as stabilize does: indices go unchecked, as under XLA, and random ops keep their "
        "distribution but not their values.",
    )
