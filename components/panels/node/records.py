"""Draws the records that a pass leaves about a node in `PassResult.details`."""

from collections.abc import Callable, Mapping
from typing import Any

from ....passes.rewriting.padding.records import BoundedOutput
from ....passes.xla.space_to_batch.records import SplitRecord
from ...widgets.elements import Child
from .bounded import bounded_output
from .inspection import Inspection
from .pieces import split_record

DRAWINGS: Mapping[type, Callable[[Any, Inspection], Child]] = {
    BoundedOutput: bounded_output,
    SplitRecord: split_record,
}
"""By the record's type. A record of any other type is not shown."""


def draw_records(seen: Inspection) -> list[Child]:
    """A node's entry is one record, or a tuple of them."""
    entry = seen.showing.stage.result.details.get(seen.node.name, ()) if seen.has_records else ()
    records = entry if type(entry) is tuple else (entry,)
    return [DRAWINGS[type(r)](r, seen) for r in records if type(r) in DRAWINGS]
