"""The text form of a graph: one node a line. `docs/text-form.md` describes it."""

from .faults import find_faults
from .parser import parse
from .printer import format_attr, format_node, to_text
from .tokens import TextError

__all__ = ["TextError", "find_faults", "format_attr", "format_node", "parse", "to_text"]
