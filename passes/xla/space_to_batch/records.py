"""What the pass leaves for the node panel and for measurements."""

import math
from dataclasses import dataclass

from ...base import PassResult
from .geometry import Cut
from .split import Split


@dataclass(frozen=True)
class SplitRecord:
    """What became of one node of the original graph."""

    node: str
    reason: str
    result: Split | None = None
    """How its result is split; None if that is a whole tensor."""
    cuts: tuple[Cut, ...] = ()
    """How a convolution or a pool that runs on pieces cuts each axis."""
    products: int = 0
    """The multiplications of a convolution that was split, as it was before."""

    @property
    def work(self) -> float:
        """The outputs that are computed, for each that is needed."""
        return math.prod(cut.work for cut in self.cuts)


def split_convolutions(result: PassResult) -> list[SplitRecord]:
    """A node and its join share a record, which is listed once."""
    records = (r for r in result.details.values() if isinstance(r, SplitRecord) and r.products)
    return list({record.node: record for record in records}.values())


def tag(x: Split) -> str:
    """`N×8 H W÷8 C`: the axes, with those that the split has grown and shrunk."""
    marks = {**dict.fromkeys(x.pieces, f"÷{x.count}"), x.batch: f"×{x.pieces_a_sample}"}
    return " ".join(label + marks.get(axis, "") for axis, label in enumerate(x.labels))
