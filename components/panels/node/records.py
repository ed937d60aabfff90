"""Draws the records that a pass leaves about a node in `PassResult.details`."""

from collections.abc import Callable, Mapping
from typing import Any

from ....passes.rewriting.padding.records import BoundedOutput, BoundedValue
from ....passes.xla.space_to_batch.records import SplitRecord
from ...widgets.elements import Child
from .bounded import bounded_output, bounded_value
from .inspection import Inspection
from .pieces import split_record

DRAWINGS: Mapping[type, Callable[[Any, Inspection], Child]] = {
    BoundedOutput: bounded_output,
    BoundedValue: bounded_value,
    SplitRecord: split_record,
}
"""By the record's type. A record of any other type is not shown."""


def draw_records(seen: Inspection) -> list[Child]:
    """A node's entry is one record, or a tuple of them."""
    details = {} if seen.subject.functions else seen.showing.stage.result.details
    entry = details.get(seen.node.name, ())
    records = entry if type(entry) is tuple else (entry,)
    # A value is the same before and after. The other records describe the pass's result.
    drawn = DRAWINGS if seen.has_records else (BoundedValue,)
    return [DRAWINGS[type(r)](r, seen) for r in records if type(r) in drawn]
